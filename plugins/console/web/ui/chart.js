// A line chart of the last few minutes. The pointer and the arrow keys read values off it.

import { span } from "../data/history.js";
import { h, svg, update } from "../lib/dom.js";
import { clock, none } from "../lib/format.js";

/** @import { Point } from "../data/history.js" */

/**
 * @typedef {object} Plan
 * @property {string} title
 * @property {[key: string, label: string][]} series At most two.
 * @property {(value: number) => string} format
 * @property {number} least The axis reaches at least this.
 * @property {boolean} [binary] Whether its units go by 1,024.
 * @property {string} [idle] What to say while nothing is measured.
 */

const margin = { top: 10, right: 6, bottom: 24, left: 68 };
const shortestSpan = 60_000;
// A line is broken where the tab was hidden, or the broker away.
const longestStep = 20_000;

/** Round values from 0 to at least top. @param {number} top @param {boolean} binary */
function ticksTo(top, binary) {
  const unit = binary ? 1024 ** Math.floor(Math.log2(top) / 10) : 1;
  const rough = top / unit / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = unit * power * ([1, 2, 2.5, 5].find((factor) => factor * power >= rough) ?? 10);
  return Array.from({ length: Math.ceil(top / step) + 1 }, (_, i) => i * step);
}

/** The unbroken stretches of one series. @param {Point[]} points @param {string} key */
function stretchesOf(points, key) {
  /** @type {{ time: number, value: number }[][]} */
  const stretches = [];
  let last = -Infinity;
  for (const { time, values } of points) {
    const value = values[key] ?? null;
    if (value !== null && time - last > longestStep) stretches.push([]);
    if (value !== null) stretches[stretches.length - 1].push({ time, value });
    last = value === null ? -Infinity : time;
  }
  return stretches;
}

export class Chart {
  #plan;
  /** @type {Point[]} */
  #points = [];
  /** The time that the user points at. @type {number | null} */
  #picked = null;
  #legend = h("div", { class: "legend" });
  #canvas = svg("svg", { "aria-hidden": "true" });
  #plot;

  /** @param {Plan} plan */
  constructor(plan) {
    this.#plan = plan;
    this.#plot = h("div", { class: "plot", tabindex: 0, role: "group", "aria-label": `${plan.title} over time. The arrow keys read its values.` }, this.#canvas);
    this.element = h("figure", { class: "card chart" }, h("figcaption", {}, h("h2", {}, plan.title), this.#legend), this.#plot);
    new ResizeObserver(() => this.#draw()).observe(this.#plot);
    this.#plot.addEventListener("pointermove", (event) => this.#pick(this.#timeAt(event.clientX - this.#plot.getBoundingClientRect().left)));
    this.#plot.addEventListener("pointerleave", () => this.#pick(null));
    this.#plot.addEventListener("blur", () => this.#pick(null));
    this.#plot.addEventListener("keydown", (event) => this.#step(event));
  }

  /** @param {Point[]} points */
  show(points) {
    this.#points = points;
    this.#draw();
  }

  /** @param {number | null} time */
  #pick(time) {
    this.#picked = time;
    this.#draw();
  }

  /** @param {KeyboardEvent} event */
  #step({ key }) {
    const step = key === "ArrowLeft" ? -1 : key === "ArrowRight" ? 1 : 0;
    const point = this.#points[this.#shownIndex() + step];
    if (key === "Escape") this.#pick(null);
    else if (step && point) this.#pick(point.time);
  }

  #shownIndex() {
    const distances = this.#points.map((point) => Math.abs(point.time - (this.#picked ?? Date.now())));
    return distances.indexOf(Math.min(...distances));
  }

  #frame() {
    const end = this.#points.at(-1)?.time ?? Date.now();
    const length = Math.min(span, Math.max(shortestSpan, end - (this.#points[0]?.time ?? end)));
    return { start: end - length, length, width: this.#plot.clientWidth - margin.left - margin.right, bottom: this.#plot.clientHeight - margin.bottom };
  }

  /** @param {number} x */
  #timeAt(x) {
    const { start, length, width } = this.#frame();
    return start + (length * (x - margin.left)) / width;
  }

  #draw() {
    const { series, format, least, binary = false, idle = "Measuring…" } = this.#plan;
    const { start, length, width, bottom } = this.#frame();
    /** @type {Point | undefined} */
    const shown = this.#points[this.#shownIndex()];
    const picked = this.#picked === null ? undefined : shown;
    this.#legend.ariaLive = picked ? "polite" : null;
    update(this.#legend, picked ? h("time", {}, clock(new Date(picked.time))) : null, ...series.map(([key, label], i) => {
      const value = shown?.values[key] ?? null;
      return h("span", { class: "series-" + i }, label, h("b", {}, value === null ? none : format(value)));
    }));
    if (width <= 0) return;

    const lines = series.map(([key]) => stretchesOf(this.#points, key));
    const ticks = ticksTo(Math.max(least, ...lines.flat(2).map(({ value }) => value)), binary);
    const x = (/** @type {number} */ time) => Math.round(margin.left + (width * (time - start)) / length);
    const y = (/** @type {number} */ value) => Math.round(bottom - ((bottom - margin.top) * value) / ticks[ticks.length - 1]) + 0.5;
    const timeStep = 1000 * ([10, 15, 20, 30, 60].find((seconds) => (1000 * seconds * width) / length >= 72) ?? 120);
    const times = Array.from({ length: length / timeStep + 1 }, (_, i) => (Math.ceil(start / timeStep) + i) * timeStep);

    this.#canvas.replaceChildren(
      ...ticks.map((value) => svg("g", {},
        svg("path", { class: "grid", d: `M${margin.left} ${y(value)}h${width}` }),
        svg("text", { x: margin.left - 8, y: y(value) + 4, "text-anchor": "end" }, value === 0 ? "0" : format(value)))),
      ...times.filter((time) => x(time) < margin.left + width - 24)
        .map((time) => svg("text", { x: x(time), y: bottom + 18, "text-anchor": "middle" }, clock(new Date(time)))),
      ...lines.flatMap((stretches, i) => stretches.map((stretch) => {
        const line = "M" + stretch.map(({ time, value }) => `${x(time)} ${y(value)}`).join("L") + "h0";
        return svg("g", { class: "series-" + i },
          svg("path", { class: "area", d: `${line}V${bottom}H${x(stretch[0].time)}z` }),
          svg("path", { class: stretch.length > 1 ? "line" : "line lone", d: line }));
      })));
    if (lines.flat().length === 0) this.#canvas.append(svg("text", { class: "idle", x: margin.left + width / 2, y: bottom / 2 - 8, "text-anchor": "middle" }, idle));
    if (picked) this.#canvas.append(svg("path", { class: "cursor", d: `M${x(picked.time) + 0.5} ${margin.top}V${bottom}` }));
  }
}
