import { bytesOf, fullName, listLimit, listStreams, listTopics, topicLink } from "../data/catalog.js";
import { h, update } from "../lib/dom.js";
import { bytes, count } from "../lib/format.js";
import { live } from "../ui/live.js";
import { Table } from "../ui/table.js";
import { code, filterBox, muted, notice, pageHead, tile, tiles } from "../ui/widgets.js";
import { optionText } from "./topic-settings.js";

/** @import { TopicEntry } from "../data/catalog.js" */

/** @type {import("../main.js").Page} */
export function topicsPage({ signal }) {
  /** @type {TopicEntry[]} */
  let entries = [];
  /** @param {string} title @param {string} key @returns {import("../ui/table.js").Column<TopicEntry>} */
  const option = (title, key) => ({ title, style: "extra", cell: ({ topic }) => muted(optionText(key, topic.options[key].value)) });
  /** @type {Table<TopicEntry>} */
  const table = new Table({
    label: "Topics", key: ({ stream, topic }) => `${stream.id}/${topic.id}`,
    columns: [
      {
        title: "Topic", style: "wrap", order: fullName,
        cell: ({ stream, topic }) => h("a", { class: "open", href: topicLink(stream.id, topic.id) }, muted(stream.name + "/"), topic.name),
      },
      option("Durability", "durability"),
      option("Expiry", "message_expiry"),
      { title: "Partitions", style: "number extra", order: ({ topic }) => topic.partitions_count, cell: ({ topic }) => count(topic.partitions_count) },
      { title: "Messages", style: "number", order: ({ topic }) => BigInt(topic.messages_count), cell: ({ topic }) => count(topic.messages_count) },
      { title: "Size", style: "number", order: ({ topic }) => bytesOf(topic.size), cell: ({ topic }) => bytes(bytesOf(topic.size)) },
    ],
  });
  const figures = tiles();
  const limit = h("div", { class: "slot" });
  const filter = filterBox("Stream or topic name", draw);

  function draw() {
    const ifEmpty = entries.length > 0 ? ["No topic matches."] : ["There are no topics that you may see. Make one with ", code("galgo topic create shop/orders"), "."];
    table.show(entries.filter((entry) => filter.matches(fullName(entry))), ...ifEmpty);
  }

  const content = [figures, h("div", { class: "toolbar" }, filter.element), limit, table.element];
  const panel = live({ signal, what: "the list of topics", right: "read_streams", every: 3000 }, content, async () => {
    const streams = await listStreams(signal);
    // Streams that the filter names come first, so that each can be reached beyond the limit.
    const named = Map.groupBy(streams, (stream) => filter.matches(stream.name));
    const listed = await listTopics([...(named.get(true) ?? []), ...(named.get(false) ?? [])], signal);
    entries = listed.entries;
    const topics = entries.map((entry) => entry.topic);
    update(limit, listed.cut && notice("plain", `These are the topics of ${listLimit} streams. Filter by a stream's name to reach the others.`));
    update(figures,
      tile("Topics", count(topics.length)),
      tile("Partitions", count(topics.reduce((sum, topic) => sum + topic.partitions_count, 0))),
      tile("Messages", count(topics.reduce((sum, topic) => sum + BigInt(topic.messages_count), 0n))),
      tile("Size", bytes(topics.reduce((sum, topic) => sum + bytesOf(topic.size), 0))));
    draw();
  });
  return [pageHead("Topics", "Open one to browse its messages."), panel];
}
