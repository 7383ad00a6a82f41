// A table's columns, and the types in which their values are written.

import { oneLine } from "./format.js";
import { typeOf } from "./values.js";

/** @import { Column, Item, Shape } from "./types.js" */
/** @import { Type } from "./values.js" */

/** @type {Map<string, Type>} A `json` column is not here, as it takes any type. */
const COLUMN_TYPES = new Map([
  ["string", "string"],
  ["long", "int"],
  ["double", "double"],
  ["decimal", "decimal"],
  ["boolean", "bool"],
  ["timestamp", "timestamp"],
  ["date", "date"],
  ["binary", "blob"],
  ["long[]", "int array"],
  ["double[]", "double array"],
  ["float[]", "float array"],
]);

export const SCHEMA_TYPES = [...COLUMN_TYPES.keys(), "json"];
export const KEY_TYPES = ["string", "long", "double", "decimal", "timestamp", "date", "binary"];

/**
 * @param {Column} column
 * @returns {Type | undefined}
 */
export const typeOfColumn = ({ type }) => COLUMN_TYPES.get(type);

/** @param {Column} column */
export const described = ({ name, type }) => `${oneLine(name)} (${type})`;

/**
 * A key or partition column with its type in the schema, since a definition calls a date a string.
 * @param {Shape} shape
 * @param {Column} column
 */
export const asInSchema = ({ Schema }, column) =>
  Schema?.fields.find(({ name, type }) => name === column.name && type === "date") ?? column;

/**
 * The schema's columns, and then any other attributes of these items, by the editor's type names.
 * @param {Shape} shape
 * @param {Item[]} items
 * @returns {Column[]}
 */
export function columnsOf({ Schema }, items) {
  const types = new Map(Schema?.fields.map(({ name, type }) => [name, type]));
  for (const item of items) {
    for (const [name, value] of item) {
      const isKnown = (types.get(name) ?? "null") !== "null";
      if (!name.startsWith("__") && !isKnown) types.set(name, typeOf(value));
    }
  }
  return [...types].map(([name, type]) => ({ name, type }));
}

/**
 * The type that an attribute usually has.
 * @typedef {object} Habit
 * @property {Type} type
 * @property {"schema" | "items" | "none"} source What another type would contradict.
 */

/**
 * @param {Shape} shape
 * @param {Item[]} items A sample.
 * @returns {Map<string, Habit>}
 */
export function habitsOf(shape, items) {
  /** @type {(name: string) => Habit} */
  const habit = (name) => {
    const field = shape.Schema?.fields.find((field) => field.name === name);
    const declared = field && typeOfColumn(field);
    if (declared) return { type: declared, source: "schema" };
    const values = items.flatMap((item) => item.get(name) ?? []);
    const types = new Set(values.map(typeOf).filter((type) => type !== "null"));
    const [type = field?.type === "json" ? "map" : "string"] = types;
    const isSettled = types.size === 1 && field?.type !== "json";
    return { type: type === "JSON string" ? "string" : type, source: isSettled ? "items" : "none" };
  };
  return new Map(columnsOf(shape, items).map(({ name }) => [name, habit(name)]));
}

/**
 * What a column means for where an item lies, or "".
 * @param {Shape} shape
 * @param {string} column
 */
export function roleOf({ Key, SortingKey, PartitionBy }, column) {
  if (column === Key?.name) return "key";
  if (column === SortingKey?.name) return "sorting key";
  return PartitionBy.some(({ name }) => name === column) ? "partition" : "";
}
