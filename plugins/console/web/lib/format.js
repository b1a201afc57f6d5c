// Numbers and times, as people read them.

/** @import { Whole } from "../data/types.js" */

export const none = "–";

const grouped = new Intl.NumberFormat("en");
const rounded = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const compact = new Intl.NumberFormat("en", { maximumSignificantDigits: 3, notation: "compact" });

/** Every digit of it. @param {Whole | bigint} n */
export const count = (n) => grouped.format(BigInt(n));

/** @param {Whole | bigint} n @param {string} noun */
export const counted = (n, noun) => `${count(n)} ${noun}${BigInt(n) === 1n ? "" : "s"}`;

/** @param {number} n */
export const roughly = (n) => compact.format(n);

/** @param {number} n */
export const rate = (n) => compact.format(n) + "/s";

/** @param {number} n */
export function bytes(n) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
  let unit = 0;
  for (; n >= 1024 && unit < units.length - 1; unit++) n /= 1024;
  return `${n >= 100 ? Math.round(n) : rounded.format(n)} ${units[unit]}`;
}

/** @type {[seconds: number, unit: string][]} */
const timeUnits = [[86400, "d"], [3600, "h"], [60, "min"], [1, "s"], [1e-3, "ms"], [1e-6, "µs"]];

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds === 0) return "0";
  const found = timeUnits.findIndex(([size]) => seconds >= size);
  const [size, unit] = timeUnits[found] ?? timeUnits[timeUnits.length - 1];
  if (seconds < 60) return `${rounded.format(seconds / size)} ${unit}`;
  const [lesserSize, lesserUnit] = timeUnits[found + 1];
  const rest = Math.floor((seconds % size) / lesserSize);
  return `${Math.floor(seconds / size)} ${unit}` + (rest > 0 ? ` ${rest} ${lesserUnit}` : "");
}

/** @param {number} n @param {number} width */
const padded = (n, width = 2) => String(n).padStart(width, "0");

/** In the browser's zone, as are the two below. @param {Date} t */
export const day = (t) => `${t.getFullYear()}-${padded(t.getMonth() + 1)}-${padded(t.getDate())}`;

/** @param {Date} t */
export const clock = (t) => `${padded(t.getHours())}:${padded(t.getMinutes())}:${padded(t.getSeconds())}`;

/** @param {Date} t */
export const preciseClock = (t) => `${clock(t)}.${padded(t.getMilliseconds(), 3)}`;

/** @param {Whole | bigint} micros Since 1970. */
export const dateOf = (micros) => new Date(Number(BigInt(micros) / 1000n));

/** @param {bigint} micros Since 1970. */
export const utc = (micros) => dateOf(micros).toISOString().replace("Z", padded(Number(micros % 1000n), 3) + "Z");
