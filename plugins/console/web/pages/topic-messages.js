// The message browser, and its live tail.

import { ApiError, isStatus, sentenceOf } from "../data/http.js";
import { Reader } from "../data/reader.js";
import { get } from "../data/session.js";
import { h, update } from "../lib/dom.js";
import { count, counted } from "../lib/format.js";
import { repeat } from "../lib/tasks.js";
import { forbidden } from "../ui/live.js";
import { messageQuery } from "../ui/message-query.js";
import { messageTable } from "../ui/message-table.js";
import { openMessage } from "../ui/message.js";
import { button, filterBox, notice, stack } from "../ui/widgets.js";

/** @import { Message } from "../data/message.js" */
/** @import { TopicDetails } from "../data/types.js" */

const maxRows = 500;
const purged = 87;

/** What one query has found. A new query ends it. */
class Listing {
  /** @type {Reader | null} */
  reader = null;
  /** @type {Message[]} */
  rows = [];
  partitionCount = 0;
  skipped = 0n;
  more = false;
  busy = false;
  life = new AbortController();
}

/** @param {import("./topic.js").Subject} subject @returns {import("./topic.js").Tab} */
export function messagesTab({ topic, path, signal }) {
  let listing = new Listing();
  let tailing = false;

  const query = messageQuery(() => {
    tailing &&= query.start().kind === "last";
    begin();
  });
  const filter = filterBox("Key, header or payload", draw);
  const tail = button("Live tail", () => {
    tailing = !tailing;
    if (!tailing) return draw();
    query.startAtNewest();
    begin();
  }, { class: "tail" });
  const more = button("Load more", () => attempt(listing, nextPage));
  const trouble = h("div", { class: "slot", role: "alert" });
  const summary = h("span", { class: "muted" });
  const table = messageTable((message) => openMessage(element, message));
  const element = stack(h("div", { class: "toolbar" }, query.element, filter.element, tail), trouble, table.element, h("div", { class: "summary" }, summary, more));

  function draw() {
    const { rows, skipped, busy } = listing;
    const shown = rows.filter(({ key, text, headers }) =>
      filter.matches(key ?? "") || filter.matches(text ?? "") || headers.some(({ name, value }) => filter.matches(`${name} ${value}`)));
    table.show(shown, rows.length > 0 ? "No loaded message matches." : tailing ? "Waiting for messages…" : busy ? "Loading…" : "There are no messages here.");
    tail.ariaPressed = String(tailing);
    more.hidden = tailing || !listing.more;
    update(summary,
      rows.length > 0 && (shown.length < rows.length ? `${count(shown.length)} of ` : "") + counted(rows.length, "message"),
      skipped > 0n && `; the tail skipped ${count(skipped)} to keep up`);
  }

  /** Runs one step at a time, and shows how it went. @param {Listing} mine @param {(mine: Listing) => Promise<void>} step */
  async function attempt(mine, step) {
    if (mine.busy) return;
    mine.busy = true;
    draw();
    const failure = await step(mine).then(() => null, (/** @type {unknown} */ error) => error);
    mine.busy = false;
    if (mine !== listing) return;
    if (failure instanceof ApiError && failure.id === purged) return begin();
    tailing &&= !isStatus(failure, 403);
    table.element.hidden = failure !== null && mine.rows.length === 0;
    update(trouble, failure !== null && (isStatus(failure, 403) ? forbidden("these messages", "poll_messages") : notice("bad", sentenceOf(failure))));
    draw();
  }

  /** @param {Listing} mine */
  async function nextPage(mine) {
    if (!mine.reader) {
      /** @type {TopicDetails} */
      const { partitions } = await get(path, mine.life.signal);
      query.offer(partitions.length);
      mine.partitionCount = partitions.length;
      mine.reader = new Reader(path, partitions.slice(...query.partitions()), query.start(), mine.life.signal);
    }
    const page = await mine.reader.nextPage();
    mine.rows = [...mine.rows, ...page.messages].slice(-maxRows);
    mine.more = page.more;
  }

  /** @param {Listing} mine */
  async function takeArrivals(mine) {
    if (!mine.reader) return nextPage(mine);
    const arrived = await mine.reader.arrivals();
    if (!arrived) return begin();
    mine.rows = [...arrived.messages, ...mine.rows];
    mine.skipped += arrived.skipped;
    mine.more ||= mine.rows.length > maxRows;
    mine.reader.unread(mine.rows.splice(maxRows));
  }

  function begin() {
    listing.life.abort();
    listing = new Listing();
    attempt(listing, nextPage);
  }

  signal.addEventListener("abort", () => listing.life.abort());
  repeat(signal, async () => {
    if (tailing) await attempt(listing, takeArrivals);
    return 1000;
  });
  query.offer(topic.partitions.length);
  begin();
  return {
    element,
    refresh({ partitions }) {
      if (tailing && listing.reader && partitions.length !== listing.partitionCount) begin();
    },
  };
}
