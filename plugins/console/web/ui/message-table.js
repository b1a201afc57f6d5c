import { hex } from "../lib/bytes.js";
import { h } from "../lib/dom.js";
import { bytes, dateOf, day, none, preciseClock } from "../lib/format.js";
import { Table } from "./table.js";
import { badge, button, muted } from "./widgets.js";

/** @import { Message } from "../data/message.js" */

/** @param {Message} message */
function preview({ text, payload }) {
  return text === null ? h("span", {}, badge("hex"), " " + hex(payload.subarray(0, 64))) : text.slice(0, 240);
}

/** @param {Message} message */
function storedAt({ time }) {
  const date = dateOf(time);
  return h("span", {}, muted(day(date) + " "), preciseClock(date));
}

/** @param {(message: Message) => void} open @returns {Table<Message>} */
export function messageTable(open) {
  /** @param {Message} message */
  const opener = (message) => button(String(message.offset), () => open(message), {
    class: "open link", "aria-label": `Open offset ${message.offset} of partition ${message.partition}`,
  });
  /** @type {Table<Message>} */
  const table = new Table({
    // The time tells apart the messages that have one offset before and after a purge.
    label: "Messages", key: ({ partition, offset, time }) => `${partition}/${offset}/${time}`, pageSize: Number.MAX_SAFE_INTEGER,
    columns: [
      { title: "Offset", style: "number", cell: opener },
      { title: "Partition", style: "number extra", cell: ({ partition }) => String(partition) },
      { title: "Stored", style: "extra", cell: storedAt },
      { title: "Key", style: "mono key extra", cell: ({ key }) => key ?? muted(none) },
      { title: "Payload", style: "mono fill", cell: preview },
      { title: "Size", style: "number extra", cell: ({ size }) => muted(bytes(size)) },
    ],
  });
  table.element.classList.add("messages");
  return table;
}
