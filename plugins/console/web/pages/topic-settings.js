import { get } from "../data/session.js";
import { h } from "../lib/dom.js";
import { bytes, duration } from "../lib/format.js";
import { Table } from "../ui/table.js";
import { badge, muted } from "../ui/widgets.js";

/** @import { OptionSpec } from "../data/types.js" */

const unlimited = String(2n ** 64n - 1n);

/** Gives an option's value its unit. @param {string} key @param {string} value */
export function optionText(key, value) {
  if (key === "message_expiry") return value === unlimited ? "never" : duration(Number(value) / 1e6);
  if (value === unlimited) return "unlimited";
  return /(^|_)(size|bytes)(_|$)/.test(key) && /^\d+$/.test(value) ? bytes(Number(value)) : value;
}

/** @param {import("./topic.js").Subject} subject @returns {import("./topic.js").Tab} */
export function settingsTab({ signal }) {
  /** @type {OptionSpec[] | undefined} */
  let specs;
  /** @type {Table<{ key: string, value: string, explicit: boolean }>} */
  const table = new Table({
    label: "Settings", key: ({ key }) => key,
    columns: [
      { title: "Option", style: "mono wrap", order: ({ key }) => key, cell: ({ key }) => h("span", {}, ...key.split(/(?=_)/).flatMap((word) => [h("wbr"), word])) },
      { title: "Value", cell: ({ key, value }) => optionText(key, value) },
      { title: "Source", cell: ({ explicit }) => (explicit ? badge("Set", "good") : muted("default")) },
      { title: "Meaning", style: "prose extra", cell: ({ key }) => muted(specs?.find((spec) => spec.key === key)?.description ?? "") },
    ],
  });
  return {
    element: table.element,
    async refresh(topic) {
      specs ??= await get("options/topic", signal);
      table.show(Object.entries(topic.options).map(([key, option]) => ({ key, ...option })));
    },
  };
}
