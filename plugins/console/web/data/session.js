// The login, and the requests that are made with it. Its token lives in the tab's
// session storage: no cookie is set, so no other site can act as the user.

import { isStatus, request } from "./http.js";

/** @import { Identity, User } from "./types.js" */

/**
 * @typedef {object} Session
 * @property {string} name
 * @property {string[]} tokens The newest first. Renewing one leaves it valid, so a logout revokes them all.
 * @property {number} expiry
 * @property {number} renewAt
 */

const storageKey = "galgo.session";

/** @type {Session | null} */
let session = restore();
/** @type {Promise<void> | null} */
let renewal = null;
/** @type {(notice: string) => void} */
let listener = () => {};

function restore() {
  try {
    return /** @type {Session | null} */ (JSON.parse(sessionStorage.getItem(storageKey) ?? "null"));
  } catch {
    return null;
  }
}

function save() {
  try {
    sessionStorage.setItem(storageKey, JSON.stringify(session));
  } catch {
    // With storage blocked, the login lasts until the page is loaded again.
  }
}

/** @param {Session | null} next @param {string} notice */
function change(next, notice = "") {
  session = next;
  save();
  listener(notice);
}

/** @param {typeof listener} next Is called at each login and logout. */
export function onSessionChange(next) {
  listener = next;
}

export const userName = () => session?.name ?? null;

/** @param {string} path @param {object} credential */
async function buyToken(path, credential) {
  const { body, sentAt } = await request("POST", path, { body: credential });
  const { token, expiry } = /** @type {Identity} */ (body).access_token;
  return { token, expiry, renewAt: Date.now() + (expiry * 1000 - sentAt) / 2 };
}

/** @param {{ username: string, password: string } | { token: string }} credential */
export async function logIn(credential) {
  const { token, ...term } = await buyToken("token" in credential ? "personal-access-tokens/login" : "users/login", credential);
  const name = "username" in credential ? credential.username : await request("GET", "users/me", { token }).then(
    (reply) => /** @type {User} */ (reply.body).username,
    () => "Token holder", // an outside identity is no stored user
  );
  change({ name, tokens: [token], ...term });
}

/** The tab forgets its tokens at once, as the broker may be slow to revoke them. */
export async function logOut() {
  const ending = session;
  session = null;
  save();
  await renewal;
  const results = await Promise.allSettled((ending?.tokens ?? []).map((token) => request("DELETE", "users/logout", { token })));
  const revoked = results.every((result) => result.status === "fulfilled" || isStatus(result.reason, 401));
  change(null, revoked ? "" : "This tab has dropped its token, but the broker did not confirm that it is revoked.");
}

/** @param {Session} old */
async function renew(old) {
  try {
    const { token, expiry, renewAt } = await buyToken("users/refresh-token", { token: old.tokens[0] });
    // No token outlasts the credential that bought the first.
    Object.assign(old, { tokens: [token, ...old.tokens.slice(0, 2)], expiry, renewAt: expiry > old.expiry ? renewAt : Number.MAX_VALUE });
    save();
  } catch {
    old.renewAt = Date.now() + 10_000; // the request that follows shows what is wrong
  }
  renewal = null;
}

/**
 * @template Reply
 * @param {string} path @param {AbortSignal} [signal] @returns {Promise<Reply>}
 */
export async function get(path, signal) {
  const asking = session;
  if (!asking) throw new Error("nobody is logged in");
  if (Date.now() >= asking.renewAt) await (renewal ??= renew(asking));
  try {
    return /** @type {Reply} */ ((await request("GET", path, { token: asking.tokens[0], signal })).body);
  } catch (error) {
    if (isStatus(error, 401) && session === asking) change(null, "Your session has ended. Log in again.");
    throw error;
  }
}
