// Keeps a part of a page current, or says why it cannot.

import { isStatus, sentenceOf } from "../data/http.js";
import { h, update } from "../lib/dom.js";
import { repeat } from "../lib/tasks.js";
import { code, emptyState, notice, stack } from "./widgets.js";

/** @import { Child } from "../lib/dom.js" */

/** How long to leave a request that was refused, in milliseconds. */
export const afterRefusal = 15_000;

/** @param {string} what @param {string} right */
export const forbidden = (what, right) => emptyState("lock", `You may not see ${what}.`, "That takes the ", code(right), " permission.");

/**
 * @param {{ signal: AbortSignal, what: string, right: string, every?: number }} panel It shows what, to a user with right.
 * @param {Child[]} content Is hidden until refresh has succeeded.
 * @param {() => Promise<void>} refresh
 */
export function live({ signal, what, right, every = 2000 }, content, refresh) {
  const state = h("div", { class: "slot", role: "status" }, h("div", { class: "card empty loading" }, "Loading…"));
  const body = stack(...content);
  body.hidden = true;
  repeat(signal, async () => {
    try {
      await refresh();
      update(state);
      body.hidden = false;
    } catch (error) {
      if (isStatus(error, 403, 404)) {
        body.hidden = true;
        update(state, isStatus(error, 403) ? forbidden(what, right) : emptyState("search", sentenceOf(error)));
        return afterRefusal;
      }
      update(state, notice("bad", sentenceOf(error), body.hidden ? " Trying again." : " What follows may be out of date."));
    }
    return every;
  });
  return stack(state, body);
}
