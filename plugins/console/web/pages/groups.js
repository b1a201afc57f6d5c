import { fullName, listGroups, listLimit, listStreams, listTopics } from "../data/catalog.js";
import { h, update } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { groupTable } from "../ui/groups.js";
import { live } from "../ui/live.js";
import { filterBox, notice, pageHead, tile, tiles } from "../ui/widgets.js";

/** @type {import("../main.js").Page} */
export function groupsPage({ signal }) {
  /** @type {import("../data/catalog.js").GroupEntry[]} */
  let entries = [];
  const table = groupTable();
  const figures = tiles();
  const limit = h("div", { class: "slot" });
  const filter = filterBox("Group or topic name", draw);

  function draw() {
    const matching = entries.filter((entry) => filter.matches(entry.group.name) || filter.matches(fullName(entry)));
    table.show(matching, entries.length > 0 ? "No group matches." : "There are no consumer groups that you may see.");
  }

  const content = [figures, h("div", { class: "toolbar" }, filter.element), limit, table.element];
  const panel = live({ signal, what: "the list of groups", right: "read_streams", every: 3000 }, content, async () => {
    const topics = await listTopics(await listStreams(signal), signal);
    const groups = await listGroups(topics.entries, signal);
    entries = groups.entries;
    update(limit, (topics.cut || groups.cut) && notice("plain", `This list stops at ${listLimit} topics and ${listLimit} groups. Open a topic to see its own.`));
    update(figures,
      tile("Groups", count(entries.length)),
      tile("Members", count(entries.reduce((sum, { group }) => sum + group.members_count, 0))),
      tile("With lag", count(entries.filter(({ lag }) => lag > 0n).length)),
      tile("Total lag", count(entries.reduce((sum, { lag }) => sum + lag, 0n))));
    draw();
  });
  return [pageHead("Consumer groups", "Lag counts the kept messages after a group's stored offset."), panel];
}
