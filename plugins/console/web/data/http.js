// One request to the HTTP API, which is the parent of the console's own path.

import { parseExact } from "../lib/json.js";

// The broker gives up after 30 s, with a better reason.
const timeout = 35_000;

export class ApiError extends Error {
  /** @param {number} status 0 if nothing answered. @param {string} reason @param {number} id The API's number for it. */
  constructor(status, reason, id = 0) {
    super(reason);
    this.status = status;
    this.id = id;
  }
}

/** @param {unknown} error @param {number[]} statuses */
export const isStatus = (error, ...statuses) => error instanceof ApiError && statuses.includes(error.status);

/** @param {unknown} error */
export function sentenceOf(error) {
  const reason = error instanceof Error ? error.message : String(error);
  return reason.charAt(0).toUpperCase() + reason.slice(1).replace(/\.?$/, ".");
}

/**
 * @param {string} method
 * @param {string} path With no leading slash.
 * @param {{ token?: string, body?: object, signal?: AbortSignal }} options
 * @returns {Promise<{ body: unknown, sentAt: number }>} sentAt is by the broker's clock.
 */
export async function request(method, path, { token, body, signal }) {
  const headers = new Headers(body && { "Content-Type": "application/json" });
  if (token) headers.set("Authorization", "Bearer " + token);
  let response, text;
  try {
    const limits = [AbortSignal.timeout(timeout), ...(signal ? [signal] : [])];
    response = await fetch("../" + path, { method, headers, body: JSON.stringify(body), signal: AbortSignal.any(limits) });
    text = await response.text();
  } catch {
    signal?.throwIfAborted();
    throw new ApiError(0, "the broker does not answer");
  }
  const reply = response.headers.get("Content-Type") === "application/json" ? parseExact(text) : null;
  if (!response.ok) {
    const refusal = /** @type {{ reason?: string, id?: number } | null} */ (reply);
    throw new ApiError(response.status, refusal?.reason ?? `the request failed with status ${response.status}`, refusal?.id);
  }
  return { body: reply, sentAt: Date.parse(response.headers.get("Date") ?? "") || Date.now() };
}
