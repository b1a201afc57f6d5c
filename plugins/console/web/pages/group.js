import { isOvertaken, streamName, topicLink, topicPath, totalLag } from "../data/catalog.js";
import { addPoint } from "../data/history.js";
import { get } from "../data/session.js";
import { h, update } from "../lib/dom.js";
import { count, counted, roughly } from "../lib/format.js";
import { Chart } from "../ui/chart.js";
import { live } from "../ui/live.js";
import { Table } from "../ui/table.js";
import { bar, muted, notice, pageHead, tile, tiles } from "../ui/widgets.js";

/** @import { Group, Lag, PartitionLag, Topic } from "../data/types.js" */

/** @type {import("../main.js").Page} */
export function groupPage({ signal, parts: [streamId, topicId, groupId] }) {
  const path = `${topicPath(streamId, topicId)}/consumer-groups/${groupId}`;
  const back = () => h("a", { href: "#/groups" }, "Groups");
  const head = h("div", {}, pageHead("Consumer group", back()));
  const warning = h("div", { class: "slot" });
  const figures = tiles();
  const chart = new Chart({ title: "Lag", series: [["lag", "Messages"]], format: roughly, least: 4 });
  /** @type {import("../data/history.js").Point[]} */
  let points = [];
  let largest = 0;
  let topicName = "";

  /** @type {Table<PartitionLag>} */
  const table = new Table({
    label: "Lag by partition", key: (p) => p.partition,
    columns: [
      { title: "Partition", order: (p) => p.partition, cell: (p) => String(p.partition) },
      { title: "Member", style: "extra", order: (p) => p.member ?? -1, cell: (p) => (p.member === undefined ? muted("none") : String(p.member)) },
      { title: "Oldest offset", style: "number extra", cell: (p) => String(p.start) },
      { title: "Reads next", style: "number", cell: (p) => String(p.next) },
      { title: "End offset", style: "number extra", cell: (p) => String(p.end) },
      { title: "Lag", style: "number", order: (p) => BigInt(p.lag), cell: (p) => h("span", {}, count(p.lag), bar(Number(p.lag), largest)) },
    ],
  });

  const panel = live({ signal, what: "this group", right: "read_topic" }, [warning, figures, chart.element, table.element], async () => {
    /** @type {[Group, Lag]} */
    const [group, lag] = await Promise.all([get(path, signal), get(path + "/lag", signal)]);
    if (!topicName) {
      /** @type {Topic} */
      const topic = await get(topicPath(streamId, topicId), signal);
      topicName = `${await streamName(Number(streamId), signal)}/${topic.name}`;
    }
    const overtaken = lag.partitions.filter(isOvertaken).length;
    update(head, pageHead(group.name, back(), " / ", h("a", { href: topicLink(streamId, topicId) }, topicName)));
    update(warning, overtaken > 0 && notice("bad", `In ${counted(overtaken, "partition")}, retention has dropped messages that this group had not read.`));
    update(figures,
      tile("Lag", count(totalLag(lag))),
      tile("Members", count(group.members_count)),
      tile("Partitions", count(lag.partitions.length)),
      tile("Without a member", count(lag.partitions.filter((p) => p.member === undefined).length)));
    largest = lag.partitions.reduce((most, p) => Math.max(most, Number(p.lag)), 0);
    points = addPoint(points, { lag: Number(totalLag(lag)) });
    chart.show(points);
    table.show(lag.partitions, "The topic has no partitions.");
  });
  return [head, panel];
}
