// Lists the topics and groups that the user may see. The API has a request for each
// stream, topic and group, so the lists are bounded.

import { mapInLanes } from "../lib/tasks.js";
import { isStatus } from "./http.js";
import { get } from "./session.js";

/** @import { Group, Lag, Partition, Size, Stream, Topic, User } from "./types.js" */

/** @typedef {{ stream: { id: number, name: string }, topic: Topic }} TopicEntry */
/** @typedef {TopicEntry & { group: Group, lag: bigint, overtaken: boolean }} GroupEntry */

export const listLimit = 100;

/** @param {number | string} stream @param {number | string} topic */
export const topicLink = (stream, topic) => `#/topics/${stream}/${topic}`;

/** @param {number | string} stream @param {number | string} topic */
export const topicPath = (stream, topic) => `streams/${stream}/topics/${topic}`;

/** @param {TopicEntry} entry */
export const fullName = ({ stream, topic }) => `${stream.name}/${topic.name}`;

/** @param {Size} size */
export const bytesOf = (size) => parseFloat(size);

/** The oldest offset kept, and the next to be given. @param {Partition} partition */
export function spanOf({ current_offset, messages_count }) {
  const newest = BigInt(current_offset), held = BigInt(messages_count);
  const end = newest === 0n && held === 0n ? 0n : newest + 1n;
  return { start: end - held, end };
}

/** @param {Lag} lag */
export const totalLag = (lag) => lag.partitions.reduce((sum, partition) => sum + BigInt(partition.lag), 0n);

/** Whether retention has dropped messages that the group had yet to read. @param {Lag["partitions"][0]} place */
export const isOvertaken = ({ next, start }) => BigInt(next) > 0n && BigInt(next) < BigInt(start);

/**
 * Gives null for what the user may not see, or what has just been deleted.
 * @template Reply
 * @param {string} path @param {AbortSignal} signal @returns {Promise<Reply | null>}
 */
export async function getIfVisible(path, signal) {
  try {
    return await get(path, signal);
  } catch (error) {
    if (isStatus(error, 403, 404)) return null;
    throw error;
  }
}

/** @param {AbortSignal} signal @returns {Promise<Stream[]>} */
export const listStreams = (signal) => get("streams", signal);

/** @param {number} id @param {AbortSignal} signal */
export async function streamName(id, signal) {
  /** @type {Stream[] | null} */
  const streams = await getIfVisible("streams", signal);
  return streams?.find((stream) => stream.id === id)?.name ?? `stream ${id}`;
}

/**
 * @param {Stream[]} streams @param {AbortSignal} signal
 * @returns {Promise<{ entries: TopicEntry[], cut: boolean }>}
 */
export async function listTopics(streams, signal) {
  /** @type {Promise<User | null> | undefined} */
  let me;
  // A user who may not list a stream's topics can still learn from its grants which to ask for.
  const granted = async (/** @type {Stream} */ stream) => {
    const user = await (me ??= getIfVisible("users/me", signal));
    const ids = Object.keys(user?.permissions?.streams?.[stream.id]?.topics ?? {});
    /** @type {(Topic | null)[]} */
    const topics = await mapInLanes(ids, (id) => getIfVisible(topicPath(stream.id, id), signal));
    return topics.filter((topic) => topic !== null);
  };
  const occupied = streams.filter((stream) => stream.topics_count > 0);
  const lists = await mapInLanes(occupied.slice(0, listLimit), async (stream) => {
    /** @type {Topic[]} */
    const topics = (await getIfVisible(`streams/${stream.id}/topics`, signal)) ?? (await granted(stream));
    return topics.map((topic) => ({ stream, topic }));
  });
  return { entries: lists.flat(), cut: occupied.length > listLimit };
}

/**
 * @param {TopicEntry[]} topics @param {AbortSignal} signal
 * @returns {Promise<{ entries: GroupEntry[], cut: boolean }>}
 */
export async function listGroups(topics, signal) {
  const pathOf = (/** @type {TopicEntry} */ entry) => topicPath(entry.stream.id, entry.topic.id) + "/consumer-groups";
  const found = (await mapInLanes(topics.slice(0, listLimit), async (entry) => {
    /** @type {Group[] | null} */
    const groups = await getIfVisible(pathOf(entry), signal);
    return (groups ?? []).map((group) => ({ ...entry, group }));
  })).flat();
  const measured = await mapInLanes(found.slice(0, listLimit), async (entry) => {
    /** @type {Lag | null} */
    const lag = await getIfVisible(`${pathOf(entry)}/${entry.group.id}/lag`, signal);
    return lag ? [{ ...entry, lag: totalLag(lag), overtaken: lag.partitions.some(isOvertaken) }] : [];
  });
  return { entries: measured.flat(), cut: topics.length > listLimit || found.length > listLimit };
}
