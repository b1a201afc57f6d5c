import { bytesOf, spanOf } from "../data/catalog.js";
import { addPoint, instant, secondsBetween } from "../data/history.js";
import { get } from "../data/session.js";
import { h } from "../lib/dom.js";
import { bytes, count, none, rate } from "../lib/format.js";
import { Chart } from "../ui/chart.js";
import { Table } from "../ui/table.js";
import { badge, bar, stack } from "../ui/widgets.js";

/** @import { Instant, Point } from "../data/history.js" */
/** @import { Cluster, Partition } from "../data/types.js" */

/** @typedef {{ at: Instant, partitions: Partition[] }} Sample */

/**
 * Counts the offsets given a second. A partition for which no node answers is reported as empty
 * and with no replica in sync, and must not seem to get all its messages when it returns.
 * @param {Sample} before @param {Sample} after
 */
function rateBetween(before, after) {
  const seconds = secondsBetween(before.at, after.at);
  const given = after.partitions.flatMap((now) => {
    const then = before.partitions.at(now.id);
    if (!then || then.context.incarnation !== now.context.incarnation || then.in_sync_members.length === 0) return [];
    const growth = Number(spanOf(now).end - spanOf(then).end);
    return growth < 0 ? [] : growth;
  });
  return seconds === null || given.length === 0 ? null : given.reduce((sum, n) => sum + n) / seconds;
}

/** @param {import("./topic.js").Subject} subject @returns {import("./topic.js").Tab} */
export function partitionsTab({ signal }) {
  /** @type {Cluster | undefined} */
  let cluster;
  let largest = 0;
  /** @type {Point[]} */
  let points = [];
  /** @type {Sample | undefined} */
  let last;

  /** @param {Partition} partition */
  const replicas = ({ members, in_sync_members }) => h("span", { class: "badges" }, ...members.map((id) => {
    const name = cluster?.nodes.find((node) => node.replica_id === id)?.name ?? String(id);
    return in_sync_members.includes(id) ? badge(name) : badge(name + ", behind", "warn");
  }));
  /** @param {Partition} partition @param {bigint} offset */
  const ifHeld = (partition, offset) => (BigInt(partition.messages_count) > 0n ? String(offset) : none);

  const chart = new Chart({ title: "Messages", series: [["in", "In"]], format: rate, least: 4 });
  /** @type {Table<Partition>} */
  const table = new Table({
    label: "Partitions", key: (p) => p.id,
    columns: [
      { title: "Partition", order: (p) => p.id, cell: (p) => String(p.id) },
      { title: "Replicas", style: "extra", cell: replicas },
      { title: "Oldest offset", style: "number extra", cell: (p) => ifHeld(p, spanOf(p).start) },
      { title: "Newest offset", style: "number extra", cell: (p) => ifHeld(p, spanOf(p).end - 1n) },
      { title: "Segments", style: "number extra", order: (p) => p.segments_count, cell: (p) => count(p.segments_count) },
      { title: "Messages", style: "number", order: (p) => BigInt(p.messages_count), cell: (p) => count(p.messages_count) },
      { title: "Size", style: "number", order: (p) => bytesOf(p.size), cell: (p) => h("span", {}, bytes(bytesOf(p.size)), bar(bytesOf(p.size), largest)) },
    ],
  });

  return {
    element: stack(chart.element, table.element),
    async refresh({ partitions }) {
      const now = { at: instant(), partitions };
      points = addPoint(points, { in: last ? rateBetween(last, now) : null });
      last = now;
      cluster ??= await get("cluster/metadata", signal);
      largest = partitions.reduce((most, p) => Math.max(most, bytesOf(p.size)), 0);
      chart.show(points);
      table.show(partitions, "This topic has no partitions.");
    },
  };
}
