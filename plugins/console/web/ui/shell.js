// The frame around every page: navigation, the node's health and the user.

import { problemsOf } from "../data/history.js";
import { isStatus } from "../data/http.js";
import { h, update } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { repeat } from "../lib/tasks.js";
import { icon } from "./icons.js";
import { afterRefusal } from "./live.js";
import { switchTheme } from "./theme.js";
import { badge, button, iconButton } from "./widgets.js";

/** @import { History } from "../data/history.js" */

const sections = /** @type {const} */ ([
  ["overview", "Overview"], ["topics", "Topics"], ["groups", "Groups"], ["nodes", "Nodes"], ["modules", "Modules"],
]);

export const brand = () => h("div", { class: "brand" }, h("img", { src: "logo.svg", alt: "", width: 30, height: 30 }), "Galgo");

/** It also keeps the charts' history going on other pages. @param {History} history @param {AbortSignal} signal */
function health(history, signal) {
  const element = h("div", { class: "health", role: "status" });
  repeat(signal, async () => {
    try {
      const problems = problemsOf(await history.status()).length;
      update(element, problems > 0 ? badge(counted(problems, "problem"), "warn") : badge("Healthy", "good"));
    } catch (error) {
      update(element, !isStatus(error, 403) && badge("No answer", "bad"));
      if (isStatus(error, 403)) return afterRefusal;
    }
    return 2000;
  });
  return element;
}

/** @param {string} user @param {History} history @param {AbortSignal} signal @param {() => void} logOut */
export function shell(user, history, signal, logOut) {
  const main = h("main", { class: "stack", tabindex: -1 });
  const links = sections.map(([id, title]) => h("a", { href: id === "overview" ? "#/" : "#/" + id }, icon(id), title));
  const element = h("div", { class: "shell" },
    button("Skip to the page", () => main.focus(), { class: "skip" }),
    h("aside", {},
      brand(),
      h("nav", { "aria-label": "Sections" }, ...links),
      health(history, signal),
      h("div", { class: "account" },
        h("span", { class: "user", title: user }, user),
        iconButton("theme", "Switch between light and dark", switchTheme),
        iconButton("exit", "Log out", logOut))),
    main);

  /** @param {string} path @param {Node[]} page */
  function show(path, page) {
    const current = "#/" + (path.split("/")[1] ?? "");
    for (const link of links) link.ariaCurrent = link.hash === current ? "page" : null;
    main.replaceChildren(...page);
    main.focus({ preventScroll: true });
    scrollTo(0, 0);
  }
  return { element, show };
}
