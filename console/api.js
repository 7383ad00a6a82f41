// The web API, called with the key that this tab holds.

/** @typedef {string[]} Path A container's name, and then the names inside it. */
/**
 * @typedef {{S: string} | {N: string} | {DEC: string} | {BOOL: boolean} | {B: string} | {TS: string}
 *   | {NULL: true} | {F32: string} | {L: Value[]} | {M: {[name: string]: Value}}
 *   | {SS: string[]} | {NS: string[]} | {BS: string[]}} Value
 */
/** @typedef {Map<string, Value>} Item */
/** @typedef {{name: string, type: string}} Column */
/**
 * @typedef {object} Index
 * @property {string} Name
 * @property {string[]} Key
 * @property {string[]} SortingKey
 * @property {boolean} Unique
 * @property {"building" | "ready" | "failed"} State
 * @property {number} [PercentDone]
 * @property {string} [Cause]
 */
/**
 * @typedef {object} Shape A table's definition and its columns.
 * @property {"named" | "declared"} Kind
 * @property {Column | null} Key
 * @property {Column | null} SortingKey
 * @property {Column[]} PartitionBy
 * @property {number} TimeToLive
 * @property {Index[]} Indexes
 * @property {{fields: Column[]} | null} Schema
 */
/** @typedef {{Name: string, Mode: number, Size: number, Modified: number, Attributes?: string[]}} Entry */

const KEY_SLOT = "sheaf-access-key";
export const CONDITION_FALSE = -16777244;

// Where a browser has Trusted Types, the page's policy lets only this pass text to a parser.
const listingPolicy = Object(globalThis).trustedTypes?.createPolicy("listing", {
  createHTML: String,
});

export const accessKey = {
  get: () => sessionStorage.getItem(KEY_SLOT),
  set: (/** @type {string} */ key) => sessionStorage.setItem(KEY_SLOT, key),
  forget: () => sessionStorage.removeItem(KEY_SLOT),
};

export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {{ErrorCode?: number, ErrorMessage?: string, Detail?: string}} body
   */
  constructor(status, { ErrorCode, ErrorMessage = `HTTP status ${status}`, Detail }) {
    // V3IO's words for a limit are "File too large", whatever was.
    const title = status === 413 ? "Too large" : ErrorMessage;
    super(Detail ? `${title}: ${Detail}` : title);
    this.status = status;
    this.code = ErrorCode;
    this.detail = Detail;
  }
}

/**
 * @param {unknown} error
 * @param {number} status
 * @returns {error is Refusal}
 */
export const isRefusal = (error, status) => error instanceof Refusal && error.status === status;

/** @param {Path} path */
export const objectUrl = (path) => `/${path.map(encodeURIComponent).join("/")}`;
/** @param {Path} path */
export const directoryUrl = (path) => `${objectUrl(path)}/`;

/**
 * Throws a Refusal for any status but success.
 * @param {string} url
 * @param {RequestInit} options
 */
export async function request(url, options = {}) {
  const headers = new Headers(options.headers);
  const key = accessKey.get();
  // A header holds bytes, and a key may be any UTF-8.
  if (key) headers.set("X-v3io-session-key", String.fromCharCode(...new TextEncoder().encode(key)));
  const response = await fetch(url, { ...options, headers, cache: "no-store" }).catch((cause) => {
    throw new Error("The server does not answer. Check that it is running.", { cause });
  });
  if (response.ok) return response;
  throw new Refusal(response.status, await response.json().catch(() => ({})));
}

/**
 * @param {string} name An X-v3io-function.
 * @param {string} url
 * @param {object} members
 * @param {AbortSignal} [signal]
 */
export function post(name, url, members, signal) {
  const headers = { "X-v3io-function": name, "X-Sheaf-Types": "all" };
  return request(url, { method: "POST", headers, body: JSON.stringify(members), signal });
}

/**
 * Calls a function on a directory, and returns its JSON.
 * @param {string} name
 * @param {Path} directory
 * @param {object} members
 * @param {AbortSignal} [signal]
 */
export async function call(name, directory, members, signal) {
  return (await post(name, directoryUrl(directory), members, signal)).json();
}

/**
 * A Map, as an attribute may have the name of something that every object inherits.
 * @param {Record<string, Value>} attributes
 * @returns {Item}
 */
export const toItem = (attributes) => new Map(Object.entries(attributes));

/**
 * A schema file that is none counts as absent, as it does for a query.
 * @param {Path} table
 * @param {AbortSignal} signal
 * @returns {Promise<Shape>}
 */
export async function shapeOf(table, signal) {
  const [definition, { Schema }] = await Promise.all([
    call("DescribeTable", table, {}, signal),
    call("GetSchema", table, {}, signal).catch((error) => {
      if (isRefusal(error, 400)) return { Schema: null };
      throw error;
    }),
  ]);
  return { ...definition, Schema };
}

/**
 * @param {Path} directory
 * @param {number} limit
 * @param {AbortSignal} signal
 * @param {string} [after]
 * @returns {Promise<{Entries: Entry[], More: boolean}>}
 */
export const listEntries = (directory, limit, signal, after) =>
  call("ListStatus", directory, { Limit: limit, After: after }, signal);

/** @param {Entry} entry */
export const isDirectory = (entry) => (entry.Mode & 0o170000) === 0o040000;

/**
 * @param {string} url
 * @param {AbortSignal} signal
 */
async function getXml(url, signal) {
  const text = await (await request(url, { signal })).text();
  return new DOMParser().parseFromString(
    listingPolicy?.createHTML(text) ?? text,
    "application/xml",
  );
}

/**
 * @param {ParentNode} parent
 * @param {string} tag
 */
const textIn = (parent, tag) => parent.querySelector(tag)?.textContent ?? "";

/** @param {AbortSignal} signal */
export async function listContainers(signal) {
  const listing = await getXml("/", signal);
  return [...listing.querySelectorAll("Bucket")].map((bucket) => textIn(bucket, "Name"));
}

/**
 * One page of the directories in a directory. `next` is the next page's marker, or empty.
 * @param {Path} directory
 * @param {number} limit
 * @param {AbortSignal} signal
 */
export async function listDirectories([container, ...inside], limit, signal, marker = "") {
  const prefix = encodeURIComponent(inside.join("/"));
  const query = `prefix=${prefix}&prefix-only=1&prefix-info=1&max-keys=${limit}`;
  const url = `${objectUrl([container])}?${query}&marker=${encodeURIComponent(marker)}`;
  const listing = await getXml(url, signal);
  const directories = [...listing.querySelectorAll("CommonPrefixes")].map((entry) => ({
    name: textIn(entry, "Prefix").split("/").at(-2) ?? "",
    inode: textIn(entry, "InodeNumber"),
  }));
  const next = textIn(listing, "IsTruncated") === "true" ? textIn(listing, "NextMarker") : "";
  return { directories, next };
}
