// The web API, called with the key that this tab holds. Every request passes through `request`.

/** @import { Item, Path, Value } from "../values/types.js" */

const KEY_SLOT = "sheaf-access-key";
export const CONDITION_FALSE = -16777244;
export const ALREADY_EXISTS = -369098809;

export const accessKey = {
  get: () => sessionStorage.getItem(KEY_SLOT),
  set: (/** @type {string} */ key) => sessionStorage.setItem(KEY_SLOT, key),
  forget: () => sessionStorage.removeItem(KEY_SLOT),
};

/** Sends "request" as one starts, and "unauthorized", with the Refusal, if the key is refused. */
export const traffic = new EventTarget();

let awaited = 0;
export const isWaiting = () => awaited > 0;

/** @type {WeakSet<AbortSignal>} Those of polls, which show their own state and so do not count. */
export const pollSignals = new WeakSet();

let clockLead = performance.timeOrigin;
/** Unix seconds by the server's clock, since the browser's may be wrong. */
export const serverTime = () => Math.round((performance.now() + clockLead) / 1000);

export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {{ErrorCode?: number, ErrorMessage?: string, Detail?: string, OutcomeUnknown?: boolean}} body
   */
  constructor(
    status,
    { ErrorCode, ErrorMessage = `HTTP status ${status}`, Detail, OutcomeUnknown },
  ) {
    // V3IO's words for a limit are "File too large", whatever was.
    const title = { 401: "The server refused the key", 413: "Too large" }[status] ?? ErrorMessage;
    super((Detail ? `${title}: ${Detail}` : title).replace(/^Invalid argument: /, ""));
    this.status = status;
    this.code = ErrorCode;
    this.detail = Detail;
    // An error without a code is a proxy's, which may have passed the request on.
    this.isUncertain = Boolean(OutcomeUnknown) || (status >= 500 && ErrorCode === undefined);
  }
}

export class NoReply extends Error {
  message = "The server does not answer. Check that it is running.";
}

/**
 * @param {unknown} error
 * @param {number} status
 * @returns {error is Refusal}
 */
export const isRefusal = (error, status) => error instanceof Refusal && error.status === status;

/**
 * Whether a write that failed in this way may have been applied.
 * @param {unknown} error
 */
export const isUncertain = (error) =>
  error instanceof NoReply || (error instanceof Refusal && error.isUncertain);

/** @param {Path} path */
export const objectUrl = (path) => `/${path.map(encodeURIComponent).join("/")}`;
/** @param {Path} path */
export const directoryUrl = (path) => (path.length ? `${objectUrl(path)}/` : "/");

/**
 * Reads the body too, so that a reply which stalls or breaks off counts as none.
 * @param {string} url
 * @param {RequestInit} options
 */
async function wholeReply(url, options) {
  const weight = options.signal && pollSignals.has(options.signal) ? 0 : 1;
  awaited += weight;
  traffic.dispatchEvent(new Event("request"));
  try {
    const response = await fetch(url, options);
    const { status, headers } = response;
    return { status, reply: new Response(await response.arrayBuffer(), { headers }) };
  } catch (error) {
    // A signal that has timed out has another reason.
    throw options.signal?.reason?.name === "AbortError" ? error : new NoReply();
  } finally {
    awaited -= weight;
  }
}

/**
 * Throws a Refusal for any status but success, and NoReply if there is none.
 * @param {string} url
 * @param {RequestInit} options
 */
export async function request(url, options = {}) {
  const headers = new Headers(options.headers);
  const key = accessKey.get();
  // A header holds bytes, and a key may be any UTF-8.
  if (key) headers.set("X-v3io-session-key", String.fromCharCode(...new TextEncoder().encode(key)));
  const { status, reply } = await wholeReply(url, { ...options, headers, cache: "no-store" });
  const date = reply.headers.get("Date");
  if (date) clockLead = Date.parse(date) - performance.now();
  if (status < 300) return reply;
  const refusal = new Refusal(status, await reply.json().catch(() => ({})));
  if (status === 401 && key === accessKey.get()) {
    traffic.dispatchEvent(new CustomEvent("unauthorized", { detail: refusal }));
  }
  throw refusal;
}

/**
 * @param {string} name An X-v3io-function.
 * @param {Path} directory
 * @param {object} members
 * @param {AbortSignal} [signal]
 */
export function post(name, directory, members, signal) {
  const headers = { "X-v3io-function": name, "X-Sheaf-Types": "all" };
  const body = JSON.stringify(members);
  return request(directoryUrl(directory), { method: "POST", headers, body, signal });
}

/**
 * The same, and returns the reply's JSON.
 * @param {string} name
 * @param {Path} directory
 * @param {object} members
 * @param {AbortSignal} [signal]
 */
export async function call(name, directory, members, signal) {
  return (await post(name, directory, members, signal)).json();
}

/**
 * A Map, as an attribute may have the name of something that every object inherits.
 * @param {Record<string, Value>} attributes
 * @returns {Item}
 */
export const toItem = (attributes) => new Map(Object.entries(attributes));

/**
 * Resolves after the time, or at once when the signal is aborted.
 * @param {number} milliseconds
 * @param {AbortSignal} [signal]
 */
export const pause = (milliseconds, signal) =>
  new Promise((resolve) => {
    const end = () => {
      signal?.removeEventListener("abort", end);
      resolve(undefined);
    };
    signal?.addEventListener("abort", end);
    setTimeout(end, milliseconds);
  });
