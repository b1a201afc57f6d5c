import { problemsOf } from "../data/history.js";
import { h, update } from "../lib/dom.js";
import { bytes, count, counted, duration, none, rate } from "../lib/format.js";
import { Chart } from "../ui/chart.js";
import { live } from "../ui/live.js";
import { pageHead, problemList, tile, tiles } from "../ui/widgets.js";

/** @param {number} n */
const byteRate = (n) => bytes(n) + "/s";

/** @param {string} title @param {string} key @param {string} idle */
function latencyChart(title, key, idle) {
  return new Chart({ title, series: [[key + "50", "p50"], [key + "99", "p99"]], format: duration, least: 1e-4, idle });
}

/** @type {import("../main.js").Page} */
export function overviewPage({ signal, history }) {
  const problems = h("div", { class: "slot" });
  const figures = tiles();
  const throughput = [
    new Chart({ title: "Messages", series: [["messagesIn", "In"], ["messagesOut", "Out"]], format: rate, least: 4 }),
    new Chart({ title: "Bytes", series: [["bytesIn", "In"], ["bytesOut", "Out"]], format: byteRate, least: 400, binary: true }),
  ];
  const latency = [
    latencyChart("Send latency", "send", "No sends yet"),
    latencyChart("Read latency", "read", "No reads yet"),
    latencyChart("Disk syncs", "sync", "No syncs yet"),
  ];
  const row = (/** @type {Chart[]} */ charts) => h("div", { class: "charts" }, ...charts.map((chart) => chart.element));

  const panel = live({ signal, what: "the node's throughput and health", right: "read_servers" }, [problems, figures, row(throughput), row(latency)], async () => {
    const status = await history.status();
    /** @param {string} key @param {(value: number) => string} format */
    const latest = (key, format) => {
      const value = history.points.at(-1)?.values[key] ?? null;
      return value === null ? none : format(value);
    };
    const free = Number(status.metrics.galgo_disk_free_bytes ?? 0), disk = Number(status.metrics.galgo_disk_size_bytes ?? 0);
    update(problems, problemList(problemsOf(status)));
    update(figures,
      tile("Messages in", latest("messagesIn", rate), latest("bytesIn", byteRate)),
      tile("Messages out", latest("messagesOut", rate), latest("bytesOut", byteRate)),
      tile("Send latency, p99", latest("send99", duration), "p50 " + latest("send50", duration)),
      tile("Topics", count(status.topics), counted(status.partitions, "partition")),
      tile("Connections", count(status.connections), counted(status.sessions, "session")),
      tile("Free disk", disk ? bytes(free) : none, disk > 0 && "of " + bytes(disk), free < disk / 10 ? "warn" : "plain"));
    for (const chart of [...throughput, ...latency]) chart.show(history.points);
  });
  return [pageHead("Overview", "Traffic through this node, live."), panel];
}
