// One topic: its figures, and a tab for each thing in it.

import { bytesOf, listGroups, listLimit, streamName, topicLink, topicPath } from "../data/catalog.js";
import { get } from "../data/session.js";
import { h, update } from "../lib/dom.js";
import { bytes, count, dateOf, day } from "../lib/format.js";
import { groupTable } from "../ui/groups.js";
import { live } from "../ui/live.js";
import { notice, pageHead, stack, tile, tiles } from "../ui/widgets.js";
import { messagesTab } from "./topic-messages.js";
import { partitionsTab } from "./topic-partitions.js";
import { settingsTab } from "./topic-settings.js";

/** @import { TopicDetails } from "../data/types.js" */

/** @typedef {{ stream: { id: number, name: string }, topic: TopicDetails, path: string, signal: AbortSignal }} Subject */
/** @typedef {{ element: HTMLElement, refresh: (topic: TopicDetails) => Promise<void> | void }} Tab */

/** @param {Subject} subject @returns {Tab} */
function groupsTab({ stream, signal }) {
  const table = groupTable();
  const limit = h("div", { class: "slot" });
  return {
    element: stack(limit, table.element),
    async refresh(topic) {
      const { entries, cut } = await listGroups([{ stream, topic }], signal);
      update(limit, cut && notice("plain", `These are the first ${listLimit} groups.`));
      table.show(entries, "This topic has no consumer groups.");
    },
  };
}

/** @type {Record<string, [title: string, open: (subject: Subject) => Tab]>} */
const tabs = {
  "": ["Messages", messagesTab], partitions: ["Partitions", partitionsTab], groups: ["Groups", groupsTab], settings: ["Settings", settingsTab],
};

/** @type {import("../main.js").Page} */
export function topicPage({ signal, parts: [streamId, topicId, tabId = ""] }) {
  const path = topicPath(streamId, topicId);
  const back = () => h("a", { href: "#/topics" }, "Topics");
  const head = h("div", {}, pageHead("Topic", back()));
  const figures = tiles();
  const links = h("nav", { class: "tabs", "aria-label": "Parts of the topic" }, ...Object.entries(tabs).map(([id, [title]]) =>
    h("a", { href: topicLink(streamId, topicId) + (id && "/" + id), "aria-current": id === tabId && "page" }, title)));
  const place = h("div");
  /** @type {{ stream: string, tab: Tab } | undefined} */
  let opened;

  const panel = live({ signal, what: "this topic", right: "read_topic" }, [figures, links, place], async () => {
    /** @type {TopicDetails} */
    const topic = await get(path, signal);
    if (!opened) {
      const stream = { id: Number(streamId), name: await streamName(Number(streamId), signal) };
      opened = { stream: stream.name, tab: tabs[tabId][1]({ stream, topic, path, signal }) };
      place.append(opened.tab.element);
    }
    update(head, pageHead(topic.name, back(), ` / ${opened.stream}`));
    update(figures,
      tile("Messages", count(topic.messages_count)),
      tile("Size", bytes(bytesOf(topic.size))),
      tile("Partitions", count(topic.partitions_count)),
      tile("Created", day(dateOf(topic.created_at))));
    await opened.tab.refresh(topic);
  });
  return [head, panel];
}
