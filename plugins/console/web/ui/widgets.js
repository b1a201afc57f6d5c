// The small parts that pages are made of. None has state.

import { h } from "../lib/dom.js";
import { icon } from "./icons.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { IconName } from "./icons.js" */

/** @typedef {"good" | "warn" | "bad" | "plain"} Tone */

/** It also names the tab. @param {string} title @param {Child[]} subtitle */
export function pageHead(title, ...subtitle) {
  const heading = h("h1", {}, title);
  document.title = `${heading.textContent} · Galgo`;
  return h("header", { class: "page-head" }, heading, h("p", {}, ...subtitle));
}

/** @param {string} title @param {Child[]} content */
export const section = (title, ...content) => h("section", { class: "stack tight" }, h("h2", {}, title), ...content);

/** @param {Child[]} content */
export const stack = (...content) => h("div", { class: "stack" }, ...content);

/** @param {string} label @param {string} value @param {Child} note @param {Tone} tone */
export function tile(label, value, note = null, tone = "plain") {
  return h("div", { class: "card tile " + tone }, h("dt", {}, label), h("dd", { class: "value" }, value), note && h("dd", { class: "note" }, note));
}

export const tiles = () => h("dl", { class: "tiles" });

/** @param {string} text @param {Tone} tone */
export const badge = (text, tone = "plain") => h("span", { class: "badge " + tone }, text);

/** @param {Tone} tone @param {Child[]} content */
export const notice = (tone, ...content) => h("div", { class: "notice " + tone }, icon(tone === "plain" ? "info" : "warning"), h("div", {}, ...content));

/** @param {string[]} problems */
export function problemList(problems) {
  return problems.length > 0 && notice("warn", h("ul", {}, ...problems.slice(0, 20).map((problem) => h("li", {}, problem)),
    problems.length > 20 && h("li", {}, `and ${problems.length - 20} more`)));
}

/** @param {IconName} name @param {string} title @param {Child[]} detail */
export function emptyState(name, title, ...detail) {
  return h("div", { class: "card empty" }, icon(name), h("strong", {}, title), detail.length > 0 && h("p", {}, ...detail));
}

/** @param {string} text */
export const code = (text) => h("code", {}, text);

/** @param {string} text */
export const muted = (text) => h("span", { class: "muted" }, text);

/** A bar that repeats a figure beside it. @param {number} part @param {number} whole */
export const bar = (part, whole) => h("progress", { value: part, max: whole || 1, "aria-hidden": "true" });

/** @param {string} label @param {HTMLElement} control */
export const field = (label, control) => h("label", { class: "field" }, h("span", {}, label), control);

/** @param {[string, Child][]} pairs */
export const facts = (pairs) => h("dl", { class: "facts" }, ...pairs.flatMap(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]));

/** @param {Child} label @param {() => void} action @param {import("../lib/dom.js").Attributes} attributes */
export function button(label, action, attributes = {}) {
  const element = h("button", { type: "button", ...attributes }, label);
  element.addEventListener("click", action);
  return element;
}

/** @param {IconName} name @param {string} label @param {() => void} action */
export const iconButton = (name, label, action) => button(icon(name), action, { class: "icon-button", "aria-label": label, title: label });

/** @param {string} hint @param {() => void} changed */
export function filterBox(hint, changed) {
  const input = h("input", { type: "search", placeholder: hint, spellcheck: "false" });
  input.addEventListener("input", changed);
  const element = field("Filter", input);
  element.classList.add("grow");
  return { element, matches: (/** @type {string} */ text) => !input.value || text.toLowerCase().includes(input.value.trim().toLowerCase()) };
}
