// Reads some of a topic's partitions a page at a time, merged by time. It stores no
// offset, so it disturbs no consumer.

import { mapInLanes } from "../lib/tasks.js";
import { spanOf } from "./catalog.js";
import { decodeMessage } from "./message.js";
import { get } from "./session.js";

/** @import { Message } from "./message.js" */
/** @import { Partition, Polled, TopicDetails } from "./types.js" */

/** @typedef {{ kind: "last" | "offset" | "timestamp", value: bigint }} Start From "last", pages go back in time. */
/** @typedef {{ messages: Message[], more: boolean }} Run Messages in the order of reading. */

const pageSize = 50;
const maxBytes = 256 * 1024;
const maxRequests = 4;

/** @param {Message} a @param {Message} b */
const oldestFirst = (a, b) => Number(a.time - b.time) || a.partition - b.partition || Number(a.offset - b.offset);

/** One partition's place. */
class Cursor {
  /** @param {string} path @param {Partition} partition @param {Start} start @param {AbortSignal} signal */
  constructor(path, partition, start, signal) {
    const span = spanOf(partition);
    this.path = path;
    this.signal = signal;
    this.id = partition.id;
    this.incarnation = partition.context.incarnation;
    this.oldest = span.start;
    /** Where a tail goes on. */
    this.end = span.end;
    /** Where the next page begins. Going back, it is the offset after that page. */
    this.next = start.kind === "last" ? { kind: start.kind, value: span.end } : start;
  }

  /** Takes a few requests, so that one large message does not end a page. @param {string} kind @param {bigint} value @param {number} count */
  async #read(kind, value, count) {
    let { messages, newest } = await this.#request(kind, value, count);
    for (let requests = 1; requests < maxRequests && messages.length < count; requests++) {
      const last = messages.at(-1)?.offset ?? newest;
      if (last >= newest) break;
      const rest = await this.#request("offset", last + 1n, count - messages.length);
      messages = [...messages, ...rest.messages];
      newest = rest.newest;
    }
    return { messages, newest };
  }

  /** @param {string} kind @param {bigint} value @param {number} count */
  async #request(kind, value, count) {
    const query = new URLSearchParams({
      partition_id: String(this.id), kind, value: String(value), count: String(count), max_bytes: String(maxBytes), wait_us: "0",
      // After a purge, the same offsets are other messages.
      context: `{"incarnation":${this.incarnation},"owner_generation":0,"metadata_op":0}`,
    });
    /** @type {Polled} */
    const polled = await get(`${this.path}/messages/deferred?${query}`, this.signal);
    return { messages: polled.messages.map((stored) => decodeMessage(this.id, stored)), newest: BigInt(polled.current_offset) };
  }

  /** @returns {Promise<Run>} */
  async run() {
    if (this.next.kind === "last") return this.newestOf(this.oldest, this.next.value);
    const { messages, newest } = await this.#read(this.next.kind, this.next.value, pageSize);
    return { messages, more: (messages.at(-1)?.offset ?? newest) < newest };
  }

  /** Reads back from the offset before end. @param {bigint} start @param {bigint} end @returns {Promise<Run>} */
  async newestOf(start, end) {
    // The broker reads forwards and stops at maxBytes, so a read that falls short is tried again from nearer the end.
    for (let count = Math.min(pageSize, Number(end - start)); count > 0; ) {
      const read = await this.#read("offset", end - BigInt(count), count);
      const last = read.messages.at(-1)?.offset ?? read.newest;
      if (last >= end - 1n || last >= read.newest) {
        const messages = read.messages.filter((message) => message.offset < end);
        if (messages.length === 0) return this.newestOf(start, await this.#endBefore(start, end - BigInt(count)));
        return { more: messages[0].offset > start, messages: messages.reverse() };
      }
      count = Math.min(read.messages.length, count - 1);
    }
    return { messages: [], more: false };
  }

  /**
   * Finds where the gap that a repair left below end begins. That is start if no message comes before it.
   * @param {bigint} start @param {bigint} end
   */
  async #endBefore(start, end) {
    let low = start, high = end;
    // Start is tried first, as it is more often retention that has left nothing.
    for (let tried = start; low < high; tried = (low + high) / 2n) {
      const found = (await this.#request("offset", tried, 1)).messages.at(0);
      if (found && found.offset < high) low = found.offset + 1n;
      else high = tried;
    }
    return low;
  }
}

export class Reader {
  #path;
  #signal;
  #backwards;
  #cursors;

  /** @param {string} path The topic's. @param {Partition[]} partitions @param {Start} start @param {AbortSignal} signal */
  constructor(path, partitions, start, signal) {
    this.#path = path;
    this.#signal = signal;
    this.#backwards = start.kind === "last";
    this.#cursors = new Map(partitions.map((partition) => [partition.id, new Cursor(path, partition, start, signal)]));
  }

  /** @param {number} partition @param {bigint} offset */
  #move(partition, offset) {
    const cursor = this.#cursors.get(partition);
    if (cursor) cursor.next = { kind: this.#backwards ? "last" : "offset", value: offset };
  }

  /** @returns {Promise<Run>} */
  async nextPage() {
    const runs = await mapInLanes([...this.#cursors.values()], (cursor) => cursor.run());
    const direction = this.#backwards ? -1 : 1;
    const messages = [];
    while (messages.length < pageSize) {
      const [run] = runs.filter((run) => run.messages.length > 0).sort((a, b) => direction * oldestFirst(a.messages[0], b.messages[0]));
      const message = run?.messages.shift();
      if (!message) break;
      messages.push(message);
      this.#move(message.partition, this.#backwards ? message.offset : message.offset + 1n);
      // What that partition has yet to give may come before the rest.
      if (run.messages.length === 0 && run.more) break;
    }
    return { messages, more: runs.some((run) => run.more || run.messages.length > 0) };
  }

  /** Has the next pages back give messages again. @param {Message[]} messages Newest first. */
  unread(messages) {
    for (const message of messages.toReversed()) this.#move(message.partition, message.offset + 1n);
  }

  /**
   * Gives what has arrived, newest first. Of a partition that got more than a page, it skips the older ones.
   * @returns {Promise<{ messages: Message[], skipped: bigint } | null>} Null after a purge, or the loss of a partition.
   */
  async arrivals() {
    /** @type {TopicDetails} */
    const { partitions } = await get(this.#path, this.#signal);
    const cursors = [...this.#cursors.values()];
    if (cursors.some((cursor) => partitions[cursor.id]?.context.incarnation !== cursor.incarnation)) return null;
    const runs = await mapInLanes(cursors, (cursor) => cursor.newestOf(cursor.end, spanOf(partitions[cursor.id]).end));
    let skipped = 0n;
    runs.forEach(({ messages }, i) => {
      if (messages.length === 0) return;
      const end = messages[0].offset + 1n;
      skipped += end - cursors[i].end - BigInt(messages.length);
      cursors[i].end = end;
    });
    return { messages: runs.flatMap((run) => run.messages).sort((a, b) => oldestFirst(b, a)), skipped };
  }
}
