// Counts and groups a query's rows, by merging the partial results of its pages.

import { post } from "../server/api.js";
import { doubleText } from "../values/arrays.js";
import { addExactly, nearestDouble } from "../values/decimals.js";
import { count } from "../values/format.js";
import { checkedDouble, fitsInt } from "../values/scalars.js";
import { plain, typeOf } from "../values/values.js";
import { spellName } from "./expression.js";
import { Cost } from "./query.js";

/** @import { Route } from "../ui/route.js" */
/** @import { Path, Value } from "../values/types.js" */
/** @import { Selection } from "./query.js" */

// They are all kept in the page's memory.
const MOST_GROUPS = 100_000;
const AVERAGE_DIGITS = 15;

export const MEASURES = ["sum", "avg", "min", "max"];

/** @typedef {{Count: number, Value?: Value, Rank?: string}} Subtotal */
/** @typedef {{Id: string, Key: Value[], Partials: Subtotal[]}} GroupPart */
/** @typedef {{GroupBy: string[], Aggregates: string[]}} Grouping */

/**
 * The rows are always counted, and the route may ask for one aggregate more.
 * @param {Route} route
 * @returns {Grouping}
 */
export const groupingOf = ({ group = "", measure = "", of }) => ({
  GroupBy: [...new Set(group.split(",").filter(Boolean))],
  Aggregates: [
    "count(*)",
    ...(of && MEASURES.includes(measure) ? [`${measure}(${spellName(of)})`] : []),
  ],
});

/**
 * Integers and decimals add exactly, and any double makes the sum a double.
 * @param {Value} a
 * @param {Value} b
 * @returns {Value}
 */
function sumOf(a, b) {
  const types = [typeOf(a), typeOf(b)];
  if (types.includes("double"))
    return doubleValue(nearestDouble(plain(a)) + nearestDouble(plain(b)));
  const sum = addExactly(plain(a), plain(b));
  return types.includes("decimal") || !fitsInt(sum) ? { DEC: sum } : { N: sum };
}

/** @param {number} number */
const doubleValue = (number) => ({ N: checkedDouble(doubleText(number)) });

/**
 * @param {string} aggregate
 * @param {Subtotal} a
 * @param {Subtotal} b
 * @returns {Subtotal}
 */
function merged(aggregate, a, b) {
  const Count = a.Count + b.Count;
  if (!a.Value || !b.Value) return { ...a, ...b, Count };
  if (a.Rank === undefined || b.Rank === undefined)
    return { Count, Value: sumOf(a.Value, b.Value) };
  return { ...(a.Rank < b.Rank === aggregate.startsWith("min") ? a : b), Count };
}

/**
 * @param {string} aggregate
 * @param {Subtotal} total
 * @returns {Value}
 */
function resultOf(aggregate, { Count, Value }) {
  if (aggregate.startsWith("count")) return { N: `${Count}` };
  if (!Value) return { NULL: true };
  if (!aggregate.startsWith("avg")) return Value;
  return doubleValue(Number((nearestDouble(plain(Value)) / Count).toPrecision(AVERAGE_DIGITS)));
}

/**
 * A row for each group, in order of their keys: the values of the key, and then the aggregates.
 * @param {Path} table
 * @param {Selection} filter
 * @param {Grouping} grouping
 * @param {AbortSignal} signal
 * @param {(cost: Cost) => void} onPage
 */
export async function aggregate(table, filter, { GroupBy, Aggregates }, signal, onPage) {
  const cost = new Cost();
  /** @type {Map<string, GroupPart>} */
  const groups = new Map();
  const members = { ...filter, Aggregates, ...(GroupBy.length ? { GroupBy } : {}), Explain: true };
  /** @type {string | undefined} */
  let Marker;
  do {
    const response = await post("Query", table, { ...members, Marker }, signal);
    const { Items, NextMarker, LastItemIncluded } = await response.json();
    for (const part of /** @type {GroupPart[]} */ (Items)) {
      const earlier = groups.get(part.Id)?.Partials;
      const Partials = part.Partials.map((it, at) =>
        earlier ? merged(Aggregates[at], earlier[at], it) : it,
      );
      groups.set(part.Id, { ...part, Partials });
    }
    if (groups.size > MOST_GROUPS) {
      throw new Error(
        `There are over ${count(MOST_GROUPS)} groups. Choose a column with fewer values, or use sheaf query.`,
      );
    }
    cost.add(response.headers);
    onPage(cost);
    Marker = LastItemIncluded === "TRUE" ? undefined : NextMarker;
  } while (Marker);
  const rows = [...groups.values()]
    .sort((a, b) => (a.Id < b.Id ? -1 : 1))
    .map(({ Key = [], Partials }) => [
      ...Key,
      ...Partials.map((it, at) => resultOf(Aggregates[at], it)),
    ]);
  return { rows, cost };
}
