// A table that sorts, pages, and takes new rows without losing the focus.

import { h, update } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { button } from "./widgets.js";

/** @import { Child } from "../lib/dom.js" */

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => Child} cell
 * @property {(row: Row) => string | number | bigint} [order] Makes it sortable.
 * @property {string} [style] Classes, such as "number", or "extra" for what a narrow screen does without.
 */

const collator = new Intl.Collator(undefined, { numeric: true });

/** @param {string | number | bigint} a @param {string | number | bigint} b */
const compare = (a, b) => (typeof a === "string" && typeof b === "string" ? collator.compare(a, b) : a < b ? -1 : a > b ? 1 : 0);

/** @template Row */
export class Table {
  #columns;
  #key;
  #pageSize;
  /** @type {Row[]} */
  #rows = [];
  /** @type {Map<string, HTMLTableRowElement>} */
  #drawn = new Map();
  #sorting = { column: -1, sign: 1 };
  #page = 0;

  #heads;
  #body = h("tbody");
  #empty = h("p", { class: "no-rows" });
  #range = h("span");
  #previous = button("Previous", () => this.#turn(-1));
  #next = button("Next", () => this.#turn(1));
  #pager = h("div", { class: "pager" }, this.#range, this.#previous, this.#next);

  /** @param {{ label: string, key: (row: Row) => string | number, columns: Column<Row>[], pageSize?: number }} plan */
  constructor({ label, key, columns, pageSize = 50 }) {
    this.#columns = columns;
    this.#key = key;
    this.#pageSize = pageSize;
    this.#heads = columns.map(({ title, order, style }, i) => h("th", { scope: "col", class: style }, order ? button(title, () => this.#sortBy(i)) : title));
    this.element = h("div", { class: "card table" },
      h("div", { class: "scroller" }, h("table", { "aria-label": label }, h("thead", {}, h("tr", {}, ...this.#heads)), this.#body)),
      this.#empty, this.#pager);
    this.#body.addEventListener("click", openRow);
    if (columns[0].order) this.#sortBy(0, 1);
    else this.#draw();
  }

  /** @param {Row[]} rows @param {Child[]} ifEmpty */
  show(rows, ...ifEmpty) {
    this.#rows = rows;
    update(this.#empty, ...(rows.length === 0 ? ifEmpty : []));
    this.#draw();
  }

  /** Numbers begin with the largest. @param {number} column @param {number} [sign] */
  #sortBy(column, sign) {
    const first = this.#columns[column].style?.includes("number") ? -1 : 1;
    this.#sorting = { column, sign: sign ?? (column === this.#sorting.column ? -this.#sorting.sign : first) };
    this.#heads.forEach((head, i) => (head.ariaSort = i !== column ? null : this.#sorting.sign > 0 ? "ascending" : "descending"));
    this.#page = 0;
    this.#draw();
  }

  /** @param {number} pages */
  #turn(pages) {
    this.#page += pages;
    this.#draw();
  }

  #draw() {
    const order = this.#columns[this.#sorting.column]?.order;
    const sorted = order ? this.#rows.toSorted((a, b) => this.#sorting.sign * compare(order(a), order(b))) : this.#rows;
    const lastPage = Math.max(0, Math.ceil(sorted.length / this.#pageSize) - 1);
    this.#page = Math.max(0, Math.min(this.#page, lastPage));
    const first = this.#page * this.#pageSize;
    const rows = sorted.slice(first, first + this.#pageSize);
    this.#place(rows);

    this.#pager.hidden = lastPage === 0;
    // A button that was truly disabled would drop the focus.
    this.#previous.ariaDisabled = String(this.#page === 0);
    this.#next.ariaDisabled = String(this.#page === lastPage);
    update(this.#range, `${count(first + 1)}–${count(first + rows.length)} of ${count(sorted.length)}`);
  }

  /** @param {Row[]} rows */
  #place(rows) {
    const focused = document.activeElement;
    const old = this.#drawn;
    this.#drawn = new Map(rows.map((row) => {
      const key = String(this.#key(row));
      const element = old.get(key) ?? h("tr");
      update(element, ...this.#columns.map(({ cell, style }) => h("td", { class: style }, cell(row))));
      return [key, element];
    }));
    for (const [key, element] of old) {
      if (!this.#drawn.has(key)) element.remove();
    }
    let place = this.#body.firstChild;
    for (const element of this.#drawn.values()) {
      if (element === place) place = place.nextSibling;
      else this.#body.insertBefore(element, place);
    }
    if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true });
  }
}

/** Lets a click anywhere in a row stand for one on its "open" link or button. @param {MouseEvent} event */
function openRow({ target }) {
  if (!(target instanceof Element) || target.closest("a, button") || getSelection()?.toString()) return;
  const opener = target.closest("tr")?.querySelector(".open");
  if (opener instanceof HTMLElement) opener.click();
}
