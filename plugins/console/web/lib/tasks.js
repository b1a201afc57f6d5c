// Work that repeats or fans out, within bounds.

/**
 * Runs task until signal ends, and not while the tab is hidden. A slow task is
 * given twice its time to rest, so that an open console cannot keep a broker busy.
 * @param {AbortSignal} signal
 * @param {() => Promise<number>} task Gives the milliseconds until its next run.
 */
export async function repeat(signal, task) {
  while (!signal.aborted) {
    const began = performance.now();
    const interval = await task();
    const took = performance.now() - began;
    await new Promise((resolve) => setTimeout(resolve, Math.max(interval - took, Math.min(2 * took, 30_000))));
    while (document.hidden && !signal.aborted) {
      await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
    }
  }
}

// Browsers keep six connections to a host, and other panels need some.
const lanes = 4;

/**
 * @template Item, Result
 * @param {Item[]} items @param {(item: Item) => Promise<Result>} task
 * @returns {Promise<Result[]>} In the order of items.
 */
export async function mapInLanes(items, task) {
  /** @type {Result[]} */
  const results = [];
  const queue = items.entries();
  await Promise.all(Array.from({ length: lanes }, async () => {
    for (const [i, item] of queue) results[i] = await task(item);
  }));
  return results;
}
