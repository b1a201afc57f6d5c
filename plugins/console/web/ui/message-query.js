// The form that says which messages to browse.

import { h, update } from "../lib/dom.js";
import { clock, day } from "../lib/format.js";
import { field } from "./widgets.js";

/** @import { Start } from "../data/reader.js" */

/** Each partition is a request, so no more than this are read together. */
const maxPartitions = 32;

/** @param {string} label @param {string} value */
const option = (label, value) => h("option", { value }, label);

/** @param {() => void} changed Is called once the form is valid. */
export function messageQuery(changed) {
  const partitions = h("select", { name: "partitions" });
  const from = h("select", { name: "from" }, option("Newest", "last"), option("Oldest", "first"), option("Offset", "offset"), option("Time", "timestamp"));
  const offset = h("input", { name: "offset", value: 0, inputmode: "numeric", size: 14 });
  const hourAgo = new Date(Date.now() - 3_600_000);
  const time = h("input", { name: "time", type: "datetime-local", step: 1, required: true, value: `${day(hourAgo)}T${clock(hourAgo)}` });
  const offsetField = field("Offset", offset), timeField = field("Local time", time);
  const submit = h("button", {}, "Refresh");
  const element = h("form", { class: "query" }, field("Partition", partitions), field("Start at", from), offsetField, timeField, submit);

  // The console's own figures have commas, and may be pasted.
  const digits = () => offset.value.trim().replace(/,(?=\d{3}(,|$))/g, "");
  function adapt() {
    offset.disabled = offsetField.hidden = from.value !== "offset";
    time.disabled = timeField.hidden = from.value !== "timestamp";
    offset.setCustomValidity(/^\d+$/.test(digits()) && BigInt(digits()) < 2n ** 64n ? "" : "An offset is a whole number from 0 to 18446744073709551615.");
  }
  adapt();
  element.addEventListener("input", adapt);
  for (const select of [partitions, from]) select.addEventListener("change", () => element.requestSubmit());
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    changed();
  });

  return {
    element,
    /** @param {number} total The topic's partitions. */
    offer(total) {
      const chosen = partitions.value;
      const blocks = Array.from({ length: Math.ceil(total / maxPartitions) }, (_, i) => i * maxPartitions);
      update(partitions,
        ...blocks.map((first) => option(total > maxPartitions ? `${first}–${Math.min(first + maxPartitions, total) - 1}` : "All", `${first}+${maxPartitions}`)),
        ...Array.from({ length: total }, (_, id) => option(String(id), `${id}+1`)));
      if (partitions.value !== chosen) partitions.selectedIndex = Math.max(0, [...partitions.options].findIndex(({ value }) => value === chosen));
    },
    /** The bounds of the chosen partitions, as for slice. */
    partitions() {
      const [first, count = 0] = partitions.value.split("+").map(Number);
      return [first, first + count];
    },
    /** @returns {Start} */
    start() {
      if (from.value === "timestamp") return { kind: "timestamp", value: 1000n * BigInt(Math.max(0, new Date(time.value).getTime())) };
      return { kind: from.value === "last" ? "last" : "offset", value: from.value === "offset" ? BigInt(digits()) : 0n };
    },
    startAtNewest() {
      from.value = "last";
      adapt();
    },
  };
}
