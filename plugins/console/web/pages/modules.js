import { h, update } from "../lib/dom.js";
import { counted, none } from "../lib/format.js";
import { live } from "../ui/live.js";
import { Table } from "../ui/table.js";
import { badge, muted, pageHead, problemList } from "../ui/widgets.js";

/** @import { Module } from "../data/types.js" */

/** @param {Module} module */
function healthOf({ problem, process }) {
  if (process && process.state !== "running") return badge(process.state, "bad");
  return problem ? badge("degraded", "warn") : badge("healthy", "good");
}

/** @param {Module} module */
function homeOf({ process }) {
  return muted(process ? `plugin${process.pid ? ", process " + process.pid : ""}, ${counted(process.restarts, "restart")}` : "compiled in");
}

/** @type {import("../main.js").Page} */
export function modulesPage({ signal, history }) {
  const problems = h("div", { class: "slot" });
  /** @type {Table<Module>} */
  const table = new Table({
    label: "Modules", key: (module) => module.id,
    columns: [
      {
        title: "Module", style: "wrap", order: (module) => module.id,
        cell: ({ id, problem }) => h("div", {}, h("strong", {}, id), !!problem && h("p", { class: "problem" }, problem)),
      },
      { title: "Health", cell: healthOf },
      { title: "Listens at", style: "mono wrap extra", cell: ({ listening }) => listening?.join(" ") ?? muted(none) },
      { title: "Runs as", style: "extra", cell: homeOf },
    ],
  });
  const panel = live({ signal, what: "the modules", right: "read_servers" }, [problems, table.element], async () => {
    const status = await history.status();
    update(problems, problemList(status.problems));
    table.show(status.modules);
  });
  return [pageHead("Modules", "The transports, auth and storage that this node runs."), panel];
}
