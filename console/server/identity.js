// What this tab's key may do. The server decides; this only keeps the page from offering more.

import { accessKey, call } from "./api.js";

/** @import { Path } from "../values/types.js" */

/**
 * @typedef {object} Identity
 * @property {string} Name
 * @property {string} Role
 * @property {string[]} Containers Empty for all.
 * @property {string[]} Tables Empty for all.
 * @property {boolean} [Open] Whether the server lets anyone in.
 * @property {string} [KeyId]
 * @property {string} [DynamoDbContainer]
 */

/** @type {Identity} */
export let identity = { Name: "", Role: "", Containers: [], Tables: [] };
/** @type {string | null | undefined} */
let identifiedKey;

/**
 * Sets `identity`. A key's rights never change, so it asks once for each key.
 * @param {AbortSignal} signal
 */
export async function identify(signal) {
  const key = accessKey.get();
  if (key === identifiedKey) return;
  identity = { Containers: [], Tables: [], ...(await call("DescribeKey", [], {}, signal)) };
  identifiedKey = key;
}

export const isServersOwn = () => identity.KeyId === "sheaf";

export const canWrite = () => identity.Role === "read-write" || identity.Role === "admin";

export const canManageKeys = () =>
  identity.Role === "admin" && !identity.Containers.length && !identity.Tables.length;

/**
 * Whether the key's list of tables, if it has one, reaches the directory.
 * @param {Path} path
 */
export const opens = (path) =>
  !identity.Tables.length ||
  identity.Tables.some((table) => `${path.join("/")}/`.startsWith(`${table}/`));
