import { svg } from "../lib/dom.js";

// Each is one stroked path in a square of 20.
const paths = {
  overview: "M2 10.5h3.5l2.5-6.5 4 12 2.5-5.5H18",
  topics: "M10 2.5 17.5 6 10 9.5 2.5 6zM2.5 10 10 13.5l7.5-3.5M2.5 14 10 17.5l7.5-3.5",
  groups: "M10.5 6.5a3 3 0 1 1-6 0 3 3 0 0 1 6 0zM2 17c0-3 2.5-4.5 5.5-4.5S13 14 13 17M13.5 3.8a3 3 0 0 1 0 5.4M15.5 13c1.5.7 2.5 2 2.5 4",
  nodes: "M3 3.5h14v5H3zM3 11.5h14v5H3zM6 6h.5M6 14h.5",
  modules: "M3 3h5.5v5.5H3zM3 11.5h5.5V17H3zM11.5 11.5H17V17h-5.5zM14.2 3v5.5M11.5 5.8H17",
  lock: "M4.5 9h11v8h-11zM7 9V6a3 3 0 0 1 6 0v3",
  warning: "M10 3l8 14H2zM10 8.5v3.5M10 14.5v.1",
  info: "M17.5 10a7.5 7.5 0 1 1-15 0 7.5 7.5 0 0 1 15 0zM10 9.5v4M10 6.5v.1",
  search: "M14 8.5a5.5 5.5 0 1 1-11 0 5.5 5.5 0 0 1 11 0zM12.5 12.5l5 5",
  theme: "M17 11.5A7.2 7.2 0 1 1 8.5 3a6 6 0 0 0 8.5 8.5z",
  exit: "M8 3.5H3.5v13H8M8 10h9.5M14 6.5l3.5 3.5-3.5 3.5",
  close: "M5 5l10 10M15 5 5 15",
};

/** @typedef {keyof typeof paths} IconName */

/** @param {IconName} name */
export const icon = (name) => svg("svg", { class: "icon", viewBox: "0 0 20 20", "aria-hidden": "true" }, svg("path", { d: paths[name] }));
