// What a table shows of the attributes that a filter names.

import { columnsOf, typeOfColumn } from "../values/columns.js";
import { count } from "../values/format.js";
import { typeOf } from "../values/values.js";
import { spellName } from "./expression.js";
import { Cost, queryPage, sampleOf } from "./query.js";

/** @import { Item, Path, Shape, Value } from "../values/types.js" */
/** @import { Type } from "../values/values.js" */

const MOST_PROBES = 8;
const PROBED_ITEMS = 100;

/**
 * The values that can be compared with each other.
 * @typedef {"text" | "number" | "bool" | "time" | "blob" | "null" | "document"} Family
 */

/** @type {Partial<Record<Type, Family>>} */
const FAMILIES = {
  string: "text",
  "JSON string": "text",
  date: "text",
  int: "number",
  double: "number",
  decimal: "number",
  bool: "bool",
  timestamp: "time",
  blob: "blob",
  null: "null",
};

/** @param {Type} type */
const familyOfType = (type) => FAMILIES[type] ?? "document";
/** @param {Value} value */
export const familyOf = (value) => familyOfType(typeOf(value));

/**
 * @typedef {object} Sighting
 * @property {Type} [type] The schema's.
 * @property {Value[]} values Some that are stored.
 * @property {Set<Family>} families Those of both, or none if too little is known to tell.
 * @property {string} [absence] Who lacks the attribute, if it was not found: "No item", perhaps.
 */
/** @typedef {{columns: string[], attributes: Map<string, Sighting>}} Evidence */

/**
 * Reads a sample if the filter found nothing, and looks for each name that is still unknown.
 * @param {Path} table
 * @param {Shape} shape
 * @param {string[]} names
 * @param {Item[]} found The filter's rows.
 * @param {AbortSignal} signal
 * @returns {Promise<Evidence>}
 */
export async function gatherEvidence(table, shape, names, found, signal) {
  const sample = found.length ? found : await sampleOf(table, signal);
  let probes = 0;
  /** @type {(name: string) => Promise<[string, Sighting]>} */
  const sight = async (name) => {
    const field = shape.Schema?.fields.find((field) => field.name === name);
    const type = field && typeOfColumn(field);
    let values = sample.flatMap((item) => item.get(name) ?? []);
    let absence;
    if (!field && !values.length && sample.length && ++probes <= MOST_PROBES) {
      const cost = new Cost();
      const members = { FilterExpression: `exists(${spellName(name)})`, Limit: PROBED_ITEMS };
      const AttributesToGet = name.startsWith("__") ? `*,${name}` : "*";
      const { items, next } = await queryPage(table, { ...members, AttributesToGet }, signal, cost);
      values = items.flatMap((item) => item.get(name) ?? []);
      if (!items.length)
        absence = next ? `None of the first ${count(cost.rowsRead)} items` : "No item";
    }
    // The rows that a filter has chosen are no fair sample of the types that it rejects.
    const stored = type || !found.length ? values.map(familyOf) : [];
    const families = new Set([...(type ? [familyOfType(type)] : []), ...stored]);
    return [name, { type, values, families, absence }];
  };
  return {
    columns: columnsOf(shape, sample).map(({ name }) => name),
    attributes: new Map(await Promise.all([...new Set(names)].map(sight))),
  };
}
