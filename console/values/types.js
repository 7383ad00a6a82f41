// The forms of the web API's replies. Only the type checker reads this file.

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
 * @property {string[] | "*"} [Include]
 * @property {boolean} Unique
 * @property {"building" | "ready" | "failed"} State
 * @property {number} [PercentDone]
 * @property {number} [RowsDone]
 * @property {string} [Cause]
 */
/**
 * @typedef {object} Shape A table's definition and its columns.
 * @property {"named" | "declared"} Kind
 * @property {Column | null} Key
 * @property {Column | null} SortingKey
 * @property {Column[]} PartitionBy
 * @property {number} TimeToLive
 * @property {"keys" | "new" | "old" | "both" | "off"} Changes
 * @property {number} [KeepChangesFor]
 * @property {Index[]} Indexes
 * @property {{fields: Column[]} | null} Schema
 */
/** @typedef {{ShardCount: number, RetentionPeriodHours: number}} Stream */
/** @typedef {{Name: string, Mode: number, Size: number, Modified: number, Attributes?: string[]}} Entry */

export {};
