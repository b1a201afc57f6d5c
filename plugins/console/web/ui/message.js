// The drawer that shows one message whole.

import { hexDump } from "../lib/bytes.js";
import { h } from "../lib/dom.js";
import { bytes, counted, dateOf, day, preciseClock, utc } from "../lib/format.js";
import { indent } from "../lib/json.js";
import { Table } from "./table.js";
import { button, code, facts, iconButton, muted, notice, section } from "./widgets.js";

/** @import { Header, Message } from "../data/message.js" */

/** @param {Message} message */
function payloadViewer({ payload, text, size }) {
  const pieces = text === null ? null : indent(text);
  /** @type {[string, () => HTMLElement][]} */
  const views = [["Hex", () => h("code", { class: "hex" }, hexDump(payload, innerWidth < 700 ? 8 : 16))]];
  if (text !== null) views.unshift(["Text", () => h("code", {}, text)]);
  if (pieces) {
    views.unshift(["JSON", () => {
      const element = h("code");
      for (const { kind, text } of pieces) element.append(h("span", { class: "json-" + kind }, text));
      return element;
    }]);
  }
  const viewer = h("pre", { class: "payload", tabindex: 0 });
  const choose = (/** @type {number} */ chosen) => {
    buttons.forEach((element, i) => (element.ariaPressed = String(i === chosen)));
    viewer.replaceChildren(views[chosen][1]());
  };
  const buttons = views.map(([label], i) => button(label, () => choose(i)));
  choose(0);
  return section(text === null ? "Payload, in hex" : "Payload",
    text !== null && h("div", { class: "segments", role: "group", "aria-label": "Show the payload as" }, ...buttons),
    size > payload.length && notice("plain", `This is the first ${bytes(payload.length)} of ${bytes(size)}. `, code("galgo consume"), " gives all of it."),
    viewer);
}

/** @param {Header[]} headers */
function headerTable(headers) {
  /** @type {Table<Header>} */
  const table = new Table({
    label: "Headers", key: (header) => headers.indexOf(header),
    columns: [
      { title: "Name", style: "mono wrap", cell: (header) => header.name },
      { title: "Type", cell: (header) => muted(header.kind) },
      { title: "Value", style: "mono wrap", cell: (header) => header.value },
    ],
  });
  table.show(headers);
  return section("Headers", table.element);
}

/** @param {HTMLElement} parent The drawer goes when it does. @param {Message} message */
export function openMessage(parent, message) {
  const time = dateOf(message.time);
  const drawer = h("dialog", { class: "drawer", "aria-labelledby": "drawer-title" }, h("div", { class: "stack" },
    h("header", {},
      h("h2", { id: "drawer-title" }, `Partition ${message.partition}, offset ${message.offset}`),
      iconButton("close", "Close", () => drawer.close())),
    facts([
      ["Stored", `${day(time)} ${preciseClock(time)}`],
      ["In UTC", utc(message.time)],
      ["Key", message.key === null ? muted("none") : code(message.key)],
      ["Id", code(message.id)],
      ["Size", counted(message.size, "byte")],
    ]),
    message.headers.length > 0 && headerTable(message.headers),
    payloadViewer(message)));
  drawer.addEventListener("close", () => drawer.remove());
  // Only the backdrop is the dialog itself.
  drawer.addEventListener("mousedown", ({ target, offsetX }) => target === drawer && offsetX < 0 && drawer.close());
  parent.append(drawer);
  drawer.showModal();
}
