// One item as it was read. A change holds only if nobody has written the item since.
// Its name goes in each request's body, since a declared table's may be too long for a URL.

import { call, directoryUrl, post, toItem } from "./api.js";
import { plain } from "./values.js";

/** @import { Item, Path } from "./api.js" */

const SYSTEM_ATTRIBUTE =
  /^__(name|size|[acm]time_n?secs|mode|[ug]id|inode_number|collection_id|obj_type|last_sequence_num|expires_secs)$/;

export class StoredItem {
  #all;
  #version;

  /**
   * @param {Path} path
   * @param {AbortSignal} signal
   */
  static async read(path, signal) {
    const members = { Key: path.at(-1), AttributesToGet: "**" };
    const response = await post("GetItem", directoryUrl(path.slice(0, -1)), members, signal);
    const version = /** @type {string} */ (response.headers.get("X-v3io-transaction-verifier"));
    return new StoredItem(path, toItem((await response.json()).Item), version);
  }

  /**
   * @param {Path} path
   * @param {Item} all
   * @param {string} version A condition.
   */
  constructor(path, all, version) {
    this.path = path;
    this.#all = all;
    this.#version = version;
    /** Those that can be written, hidden ones included. */
    this.attributes = new Map([...all].filter(([name]) => !SYSTEM_ATTRIBUTE.test(name)));
  }

  /** @param {string} name Of a numeric system attribute. An absent one is 0. */
  system(name) {
    return Number(plain(this.#all.get(name)));
  }

  /**
   * Sends only the values that differ, unless one is removed: no expression can name every
   * attribute, so that takes replacing them all.
   * @param {Item} attributes
   */
  async save(attributes) {
    const removes = [...this.attributes.keys()].some((name) => !attributes.has(name));
    const sent = [...attributes].filter(
      ([name, value]) => removes || value !== this.attributes.get(name),
    );
    return post("PutItem", directoryUrl(this.path.slice(0, -1)), {
      Key: this.path.at(-1),
      Item: Object.fromEntries(sent),
      UpdateMode: removes ? "OverWriteAttributes" : "CreateOrReplaceAttributes",
      ConditionExpression: this.#version,
      TimeToLive: removes ? await this.#timeToLive() : undefined,
    });
  }

  /** What keeps the item's expiry through a replacement, which would drop it. */
  async #timeToLive() {
    const response = await post("DescribeTable", directoryUrl(this.path.slice(0, -1)), {});
    const expires = this.system("__expires_secs");
    if (!expires) return (await response.json()).TimeToLive ? 0 : undefined;
    // The browser's own clock may be wrong.
    const now = Date.parse(/** @type {string} */ (response.headers.get("Date"))) / 1000;
    return Math.max(1, expires - now);
  }

  delete() {
    const Delete = { Key: this.path.at(-1), ConditionExpression: this.#version };
    return call("Transact", this.path.slice(0, -1), { Operations: [{ Delete }] });
  }
}
