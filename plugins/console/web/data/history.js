// Turns the node's counters into rates and latencies over the last few minutes.

import { get } from "./session.js";

/** @import { Status } from "./types.js" */

/** @typedef {{ time: number, values: Record<string, number | null> }} Point A null value is one that was not measured. */
/** @typedef {{ wall: number, steady: number }} Instant */
/** @typedef {{ at: Instant, status: Status }} Sample */

/** How many milliseconds of points are kept. */
export const span = 5 * 60_000;

// A request may take 35 s, and rest for 30 s after that.
const longestInterval = 70_000;

const counters = {
  messagesIn: "galgo_messages_stored_total",
  messagesOut: "galgo_messages_served_total",
  bytesIn: "galgo_stored_bytes_total",
  bytesOut: "galgo_served_bytes_total",
};

const histograms = {
  send: /^galgo_request_duration_seconds_bucket\{le="([^"]+)",operation="send"\}$/,
  read: /^galgo_request_duration_seconds_bucket\{le="([^"]+)",operation="poll"\}$/,
  sync: /^galgo_kernel_sync_duration_seconds_bucket\{le="([^"]+)"\}$/,
};

/** @returns {Instant} */
export const instant = () => ({ wall: Date.now(), steady: performance.now() });

/**
 * Gives null if a rate over that time would mislead: the tab was hidden for long, or the
 * computer slept, which may stop the steady clock but not the broker's counters.
 * @param {Instant} before @param {Instant} after
 */
export function secondsBetween(before, after) {
  const elapsed = after.steady - before.steady;
  return elapsed > 0 && elapsed <= longestInterval && Math.abs(after.wall - before.wall - elapsed) < 500 ? elapsed / 1000 : null;
}

/** @param {Point[]} points @param {Point["values"]} values */
export function addPoint(points, values) {
  const time = Date.now();
  return [...points.filter((point) => point.time > time - span && point.time < time), { time, values }];
}

/**
 * Estimates as Prometheus does, by a straight line within a bucket.
 * @param {number} share @param {{ bound: number, count: number }[]} buckets Cumulative, in order.
 */
export function quantile(share, buckets) {
  const rank = share * (buckets.at(-1)?.count ?? 0);
  let below = { bound: 0, count: 0 };
  for (const bucket of rank > 0 ? buckets : []) {
    if (bucket.count >= rank) {
      return bucket.bound === Infinity ? below.bound : below.bound + ((bucket.bound - below.bound) * (rank - below.count)) / (bucket.count - below.count);
    }
    below = bucket;
  }
  return null;
}

/** @param {Sample} before @param {Sample} after */
function valuesBetween(before, after) {
  const growth = (/** @type {string} */ name) => Number(after.status.metrics[name] ?? 0) - Number(before.status.metrics[name] ?? 0);
  /** @type {Point["values"]} */
  const values = {};
  const seconds = secondsBetween(before.at, after.at);
  if (seconds === null) return values;
  for (const [key, name] of Object.entries(counters)) values[key] = growth(name) / seconds;
  for (const [key, pattern] of Object.entries(histograms)) {
    const buckets = Object.keys(after.status.metrics).flatMap((name) => {
      const bound = pattern.exec(name)?.[1];
      return bound ? { bound: bound === "+Inf" ? Infinity : Number(bound), count: growth(name) } : [];
    }).sort((a, b) => a.bound - b.bound);
    values[key + "50"] = quantile(0.5, buckets);
    values[key + "99"] = quantile(0.99, buckets);
  }
  return values;
}

export class History {
  /** @type {Point[]} */
  points = [];
  /** @type {Sample | null} */
  #last = null;
  /** @type {Promise<Status> | null} */
  #shared = null;

  /** Gives the node's status, and adds a point. Callers that come close together share one request. */
  status() {
    return (this.#shared ??= this.#sample().finally(() => setTimeout(() => (this.#shared = null), 1500)));
  }

  async #sample() {
    /** @type {Status} */
    const status = await get("status");
    const last = this.#last, sample = { at: instant(), status };
    // Counters compare only within one run of one node.
    this.points = addPoint(this.points, last?.status.started_at === status.started_at ? valuesBetween(last, sample) : {});
    this.#last = sample;
    return status;
  }
}

/** @param {Status} status */
export function problemsOf(status) {
  return [...status.problems, ...status.modules.flatMap((module) => (module.problem ? `${module.id}: ${module.problem}` : []))];
}
