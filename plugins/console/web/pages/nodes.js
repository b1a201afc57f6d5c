import { bytesOf } from "../data/catalog.js";
import { get } from "../data/session.js";
import { h, update } from "../lib/dom.js";
import { bytes, count, duration, none } from "../lib/format.js";
import { live } from "../ui/live.js";
import { Table } from "../ui/table.js";
import { badge, muted, pageHead, problemList, section, tile, tiles } from "../ui/widgets.js";

/** @import { BrokerNode, Cluster, ClusterStatus, Member, Stats } from "../data/types.js" */

// The name that a broker without a cluster gives in place of one.
const lone = "single-node";

/** What any user may see. @param {AbortSignal} signal @param {() => void} foundCluster */
function nodeList(signal, foundCluster) {
  /** @param {BrokerNode} node */
  const ports = ({ endpoints }) => h("span", { class: "badges" }, ...Object.entries(endpoints).map(([name, port]) => port > 0 && badge(`${name} ${port}`)));
  /** @type {Table<BrokerNode>} */
  const table = new Table({
    label: "Nodes", key: (node) => node.name,
    columns: [
      { title: "Node", style: "wrap", order: (node) => node.name, cell: (node) => h("strong", {}, node.name) },
      { title: "Health", cell: ({ status }) => badge(status, status === "healthy" ? "good" : status === "unreachable" ? "bad" : "warn") },
      { title: "Role", cell: (node) => node.role },
      { title: "Host", style: "mono extra", cell: (node) => node.ip },
      { title: "Ports", style: "extra", cell: ports },
    ],
  });
  return live({ signal, what: "the nodes", right: "read_servers" }, [table.element], async () => {
    /** @type {Cluster} */
    const cluster = await get("cluster/metadata", signal);
    table.show(cluster.nodes);
    if (cluster.name !== lone) foundCluster();
  });
}

/** @param {AbortSignal} signal */
function replication(signal) {
  const problems = h("div", { class: "slot" });
  const figures = tiles();
  /** @type {Table<Member>} */
  const table = new Table({
    label: "Replication", key: (node) => node.name,
    columns: [
      { title: "Node", style: "wrap", order: (node) => node.name, cell: (node) => h("strong", {}, node.name) },
      { title: "Stage", cell: ({ up, stage }) => (up ? badge(stage, stage === "active" ? "good" : "warn") : badge("down", "bad")) },
      { title: "Version", style: "extra", cell: (node) => muted(node.version || none) },
      { title: "Replicas", style: "number", order: (node) => node.replicas, cell: (node) => count(node.replicas) },
      { title: "Leads", style: "number", order: (node) => node.leads, cell: (node) => count(node.leads) },
      { title: "Catalog lag", style: "number extra", cell: (node) => (node.up ? count(node.catalog_lag) : none) },
    ],
  });
  return section("Replication", live({ signal, what: "the state of replication", right: "read_servers", every: 3000 }, [problems, figures, table.element], async () => {
    /** @type {ClusterStatus} */
    const status = await get("cluster/status", signal);
    update(problems, problemList([...status.problems, ...status.nodes.flatMap((node) => node.problems.map((problem) => `${node.name}: ${problem}`))]));
    update(figures,
      tile("Partitions", count(status.partitions)),
      tile("Without a leader", count(status.leaderless), null, status.leaderless > 0 ? "bad" : "plain"),
      tile("Under-replicated", count(status.under_replicated), null, status.under_replicated > 0 ? "warn" : "plain"),
      tile("Moving", count(status.moving)));
    table.show(status.nodes);
  }));
}

/** @param {AbortSignal} signal */
function machine(signal) {
  const figures = tiles();
  return section("This node", live({ signal, what: "this node's machine", right: "read_servers", every: 5000 }, [figures], async () => {
    /** @type {Stats} */
    const stats = await get("stats", signal);
    update(figures,
      tile("Up for", duration(Math.round(Number(stats.run_time) / 1e6)), `Galgo ${stats.iggy_server_version} on ${stats.hostname}`),
      tile("Mean CPU", stats.cpu_usage.toFixed(0) + "%", "of one core, since the start"),
      tile("Memory", bytes(bytesOf(stats.memory_usage)), "of " + bytes(bytesOf(stats.total_memory))),
      tile("Free disk", bytes(bytesOf(stats.free_disk_space)), "of " + bytes(bytesOf(stats.total_disk_space))),
      tile("Open files", count(stats.open_files_count), "of " + count(stats.open_files_limit)));
  }));
}

/** @type {import("../main.js").Page} */
export function nodesPage({ signal }) {
  const place = h("div", { class: "slot" });
  const list = nodeList(signal, () => place.firstChild ?? place.append(replication(signal)));
  return [pageHead("Nodes", "As the node that serves this page sees them."), list, place, machine(signal)];
}
