// The query that a route describes, and its pages.

import { call, isRefusal, post, toItem } from "../server/api.js";
import { messageOf } from "../ui/widgets.js";
import { typeOfColumn } from "../values/columns.js";
import { parseValue } from "../values/values.js";
import { spellName, spellValue } from "./expression.js";

/** @import { Route } from "../ui/route.js" */
/** @import { Column, Item, Path, Shape, Value } from "../values/types.js" */

const SAMPLE_ITEMS = 100;

/**
 * @typedef {object} Selection The members of a Query that choose its rows and their order.
 * @property {string} [FilterExpression]
 * @property {Record<string, Value>} [ExpressionValues]
 * @property {string} [OrderBy]
 * @property {boolean} [Reverse]
 * @property {boolean} [MissingLast]
 */

/**
 * @param {Column} column
 * @param {string} text
 */
export const parseKey = (column, text) => parseValue(typeOfColumn(column) ?? "string", text);

/**
 * The filter for the keys that the route looks up, or else its own.
 * @param {Route} route
 * @param {Shape} shape
 * @param {(value: Value) => string} spell
 */
export function filterOf(
  { filter = "", key, sortingKey },
  { Key, SortingKey },
  spell = spellValue,
) {
  if (!key || !Key) return filter;
  /** @type {(column: Column, text: string) => string} */
  const term = (column, text) => `${spellName(column.name)} == ${spell(parseKey(column, text))}`;
  return term(Key, key) + (sortingKey && SortingKey ? ` AND ${term(SortingKey, sortingKey)}` : "");
}

/**
 * The same as members of a request. Keys are bound, as the server would not look up a string that
 * is joined from pieces.
 * @param {Route} route
 * @param {Shape} shape
 * @returns {Selection}
 */
export function filterMembers(route, shape) {
  /** @type {[string, Value][]} */
  const values = [];
  const FilterExpression = filterOf(route, shape, (value) => {
    const name = `:key${values.length}`;
    values.push([name, value]);
    return name;
  });
  return {
    FilterExpression,
    ...(values.length ? { ExpressionValues: Object.fromEntries(values) } : {}),
  };
}

/**
 * Why the server cannot give the filter's rows in order of a column, or "" if it can.
 * @param {Path} table
 * @param {Selection} filter
 * @param {string} column
 * @param {AbortSignal} signal
 */
export const obstacleToOrder = (table, filter, column, signal) =>
  call("PlanQuery", table, { ...filter, OrderBy: column }, signal).then(
    () => "",
    (error) => {
      if (isRefusal(error, 400)) return messageOf(error);
      throw error;
    },
  );

/**
 * Has the route's order only if the server can give it, and otherwise says why not.
 * @param {Route} route
 * @param {Shape} shape
 * @param {AbortSignal} signal
 * @returns {Promise<{selection: Selection, obstacle: string}>}
 */
export async function selectionOf(route, shape, signal) {
  const { path, order, reverse } = route;
  const filter = filterMembers(route, shape);
  const obstacle = order ? await obstacleToOrder(path, filter, order, signal) : "";
  if (!order || obstacle) return { selection: filter, obstacle };
  const descending = reverse ? { Reverse: true, MissingLast: true } : {};
  return { selection: { ...filter, OrderBy: order, ...descending }, obstacle };
}

/** What the server did for the pages of one query. */
export class Cost {
  #started = performance.now();
  access = "";
  index = "";
  rowsRead = 0;
  partitionsRead = 0;
  partitions = 0;
  seconds = 0;

  /** @param {Headers} headers A page's. */
  add(headers) {
    const header = (/** @type {string} */ name) => headers.get(`X-Sheaf-${name}`) ?? "";
    this.access = header("Access") || this.access;
    this.index = header("Index");
    this.rowsRead += Number(header("Rows-Read"));
    this.partitionsRead = Number(header("Partitions-Read")) || this.partitionsRead;
    this.partitions = Number(header("Partitions-Total")) || this.partitions;
    this.seconds = Math.ceil(performance.now() - this.#started) / 1000;
  }
}

/**
 * One page of a Query. The server may end it short, or even empty, before the last.
 * @param {Path} table
 * @param {object} members
 * @param {AbortSignal} signal
 * @param {Cost} [cost]
 * @returns {Promise<{items: Item[], next: string | undefined}>}
 */
export async function queryPage(table, members, signal, cost) {
  const response = await post("Query", table, members, signal);
  const { Items, NextMarker, LastItemIncluded } = await response.json();
  cost?.add(response.headers);
  return { items: Items.map(toItem), next: LastItemIncluded === "TRUE" ? undefined : NextMarker };
}

/**
 * Some items, from which to learn a table's attributes and their types.
 * @param {Path} table
 * @param {AbortSignal} signal
 */
export const sampleOf = async (table, signal) =>
  (await queryPage(table, { Limit: SAMPLE_ITEMS }, signal)).items;
