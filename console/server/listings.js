// Lists containers, directories and their entries.

import { call, objectUrl, request } from "./api.js";

/** @import { Entry, Path } from "../values/types.js" */

// Where a browser has Trusted Types, the page's policy lets only this pass text to a parser.
const listingPolicy = Object(globalThis).trustedTypes?.createPolicy("listing", {
  createHTML: String,
});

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
  const query = `prefix=${prefix}&prefix-only=1&max-keys=${limit}`;
  const url = `${objectUrl([container])}?${query}&marker=${encodeURIComponent(marker)}`;
  const listing = await getXml(url, signal);
  const names = [...listing.querySelectorAll("CommonPrefixes")].map(
    (entry) => textIn(entry, "Prefix").split("/").at(-2) ?? "",
  );
  const next = textIn(listing, "IsTruncated") === "true" ? textIn(listing, "NextMarker") : "";
  return { names, next };
}
