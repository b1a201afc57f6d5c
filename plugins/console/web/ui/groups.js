// The table of consumer groups, of the broker or of one topic.

import { fullName, topicLink } from "../data/catalog.js";
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { Table } from "./table.js";
import { badge, bar } from "./widgets.js";

/** @import { GroupEntry } from "../data/catalog.js" */
/** @import { Child } from "../lib/dom.js" */

/** @param {number} members @param {boolean} overtaken */
export function groupState(members, overtaken) {
  return overtaken ? badge("Overtaken", "bad") : members > 0 ? badge("Active", "good") : badge("No members");
}

export function groupTable() {
  let largest = 0;
  /** @type {Table<GroupEntry>} */
  const table = new Table({
    label: "Consumer groups", key: ({ stream, topic, group }) => `${stream.id}/${topic.id}/${group.id}`,
    columns: [
      {
        title: "Group", style: "wrap", order: ({ group }) => group.name,
        cell: ({ stream, topic, group }) => h("a", { class: "open", href: `#/groups/${stream.id}/${topic.id}/${group.id}` }, group.name),
      },
      { title: "Topic", style: "wrap", order: fullName, cell: (entry) => h("a", { href: topicLink(entry.stream.id, entry.topic.id) }, fullName(entry)) },
      { title: "State", style: "extra", cell: ({ group, overtaken }) => groupState(group.members_count, overtaken) },
      { title: "Members", style: "number extra", order: ({ group }) => group.members_count, cell: ({ group }) => count(group.members_count) },
      { title: "Lag", style: "number", order: ({ lag }) => lag, cell: ({ lag }) => h("span", {}, count(lag), bar(Number(lag), largest)) },
    ],
  });
  return {
    element: table.element,
    /** @param {GroupEntry[]} entries @param {Child[]} ifEmpty */
    show(entries, ...ifEmpty) {
      largest = Math.max(0, ...entries.map(({ lag }) => Number(lag)));
      table.show(entries, ...ifEmpty);
    },
  };
}
