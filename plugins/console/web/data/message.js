// Decodes a stored message into what the browser shows of it.

import { asText, fromBase64, hex } from "../lib/bytes.js";

/** @import { HeaderField, StoredMessage } from "./types.js" */

/** How many bytes of a payload are kept. */
export const payloadLimit = 64 * 1024;
const keyHeader = "galgo-key";

/** @typedef {{ name: string, kind: string, value: string }} Header */

/**
 * @typedef {object} Message
 * @property {number} partition
 * @property {bigint} offset
 * @property {bigint} time In microseconds.
 * @property {string} id
 * @property {string | null} key
 * @property {Header[]} headers
 * @property {number} size
 * @property {Uint8Array} payload
 * @property {string | null} text Null for a binary payload.
 */

/** @param {HeaderField} field */
function textOf({ kind, value }) {
  const bytes = fromBase64(value);
  const view = new DataView(bytes.buffer);
  const whole = () => bytes.reduceRight((n, byte) => (n << 8n) | BigInt(byte), 0n);
  if (kind.startsWith("uint")) return String(whole());
  if (kind.startsWith("int")) return String(BigInt.asIntN(8 * bytes.length, whole()));
  switch (kind) {
    case "bool": return String(bytes[0] !== 0);
    case "float32": return shortestFloat32(view.getFloat32(0, true));
    case "float64": return String(view.getFloat64(0, true));
    default: return asText(bytes) ?? hex(bytes);
  }
}

/** Writes 0.1, not 0.10000000149. @param {number} n */
function shortestFloat32(n) {
  const candidates = Array.from({ length: 9 }, (_, i) => Number(n.toPrecision(i + 1)));
  return String(candidates.find((candidate) => Math.fround(candidate) === n) ?? n);
}

/** @param {StoredMessage["user_headers"]} stored @returns {Header[]} */
function headersOf(stored) {
  if (typeof stored === "string") return [{ name: "(not a list)", kind: "raw", value: hex(fromBase64(stored)) }];
  return stored.map(({ key, value }) => ({ name: textOf(key), kind: value.kind, value: textOf(value) }));
}

/** @param {number} partition @param {StoredMessage} stored @returns {Message} */
export function decodeMessage(partition, { header, payload: base64, user_headers }) {
  const payload = fromBase64(base64, payloadLimit);
  const headers = headersOf(user_headers);
  const key = headers.find(({ name }) => name === keyHeader);
  return {
    partition, offset: BigInt(header.offset), time: BigInt(header.timestamp), id: BigInt(header.id).toString(),
    key: key?.value ?? null, headers: headers.filter((other) => other !== key),
    size: header.payload_length, payload, text: asText(payload, header.payload_length > payload.length),
  };
}
