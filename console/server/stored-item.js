// One item as it was read. A change holds only if nobody has written the item since.
// Its name goes in each request's body, since a declared table's may be too long for a URL.

import { plain } from "../values/values.js";
import { call, post, serverTime, toItem } from "./api.js";
import { Committer } from "./committer.js";

/** @import { Item, Path, Value } from "../values/types.js" */

const SYSTEM_ATTRIBUTE =
  /^__(name|size|[acm]time_n?secs|mode|[ug]id|inode_number|collection_id|obj_type|last_sequence_num|expires_secs)$/;

/**
 * Refuses to replace an item that exists.
 * @param {Committer} committer
 * @param {Path} directory
 * @param {string | Value[]} key A name, or the values of the keys.
 * @param {Item} attributes
 */
export const createItem = (committer, directory, key, attributes) =>
  committer.commit(directory, "Put", {
    Key: key,
    Item: Object.fromEntries(attributes),
    UpdateMode: "CreateNewItemOnly",
  });

export class StoredItem {
  #all;
  #version;
  committer = new Committer();

  /**
   * @param {Path} directory
   * @param {string} name
   * @param {AbortSignal} signal
   */
  static async read(directory, name, signal) {
    const response = await post("GetItem", directory, { Key: name, AttributesToGet: "**" }, signal);
    const version = /** @type {string} */ (response.headers.get("X-v3io-transaction-verifier"));
    return new StoredItem(directory, name, toItem((await response.json()).Item), version);
  }

  /**
   * @param {Path} directory
   * @param {string} name
   * @param {Item} all
   * @param {string} version A condition.
   */
  constructor(directory, name, all, version) {
    this.directory = directory;
    this.name = name;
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
  save(attributes) {
    const removes = [...this.attributes.keys()].some((name) => !attributes.has(name));
    const sent = [...attributes].filter(
      ([name, value]) => removes || value !== this.attributes.get(name),
    );
    const write = {
      Key: this.name,
      Item: Object.fromEntries(sent),
      UpdateMode: removes ? "OverWriteAttributes" : "CreateOrReplaceAttributes",
      ConditionExpression: this.#version,
    };
    const expiry = async () => ({ TimeToLive: await this.#timeToLive() });
    return this.committer.commit(this.directory, "Put", write, removes ? expiry : undefined);
  }

  /** What keeps the item's expiry through a replacement, which would drop it. */
  async #timeToLive() {
    const { TimeToLive } = await call("DescribeTable", this.directory, {});
    const expires = this.system("__expires_secs");
    if (!expires) return TimeToLive ? 0 : undefined;
    return Math.max(1, expires - serverTime());
  }

  delete() {
    const write = { Key: this.name, ConditionExpression: this.#version };
    return this.committer.commit(this.directory, "Delete", write);
  }
}
