// The Items tab: a page of a query's rows, and its plan.

import { rowDownloads } from "../query/downloads.js";
import { fixedColumns } from "../query/expression.js";
import { adviceNotes, filterForm, lookupForm, refusedQuery } from "../query/filter.js";
import { planLine } from "../query/plan.js";
import {
  Cost,
  filterMembers,
  filterOf,
  obstacleToOrder,
  queryPage,
  selectionOf,
} from "../query/query.js";
import { canWrite } from "../server/identity.js";
import { tableOf } from "../server/tables.js";
import { h } from "../ui/dom.js";
import { pager } from "../ui/grid.js";
import { buttonLink, nothing } from "../ui/widgets.js";
import { count, oneLine } from "../values/format.js";
import { compareValues, isScalar } from "../values/values.js";
import { itemGrid } from "./item-grid.js";

/** @import { Selection } from "../query/query.js" */
/** @import { Route } from "../ui/route.js" */
/** @import { Item, Path, Shape } from "../values/types.js" */

const PAGE_ITEMS = 100;

/**
 * A full page of items, or the last ones.
 * @param {Route} route
 * @param {Selection} selection
 * @param {AbortSignal} signal
 */
async function readItems({ path, from }, selection, signal) {
  const cost = new Cost();
  /** @type {Item[]} */
  const items = [];
  let next = from;
  do {
    const Limit = PAGE_ITEMS - items.length;
    const members = { ...selection, TableRows: true, Limit, Marker: next, Explain: true };
    const page = await queryPage(path, members, signal, cost);
    items.push(...page.items);
    next = page.next;
  } while (next && items.length < PAGE_ITEMS);
  return { items, next, cost };
}

/**
 * The columns in whose order the server can give the filter's rows.
 * @param {Path} table
 * @param {Shape} shape
 * @param {Selection} filter
 * @param {AbortSignal} signal
 */
async function servedOrders(table, { SortingKey, Indexes }, filter, signal) {
  if (!filter.FilterExpression) return [];
  const indexed = Indexes.flatMap((index) => [...index.Key, ...index.SortingKey]);
  const columns = [...new Set([...(SortingKey ? [SortingKey.name] : []), ...indexed])];
  const obstacles = await Promise.all(
    columns.map((it) => obstacleToOrder(table, filter, it, signal)),
  );
  return columns.filter((_, index) => !obstacles[index]);
}

/**
 * By the route's column, with the rows that lack it last, and then by the keys or the name.
 * @param {Route} route
 * @param {Shape} shape
 * @returns {(a: Item, b: Item) => number}
 */
function orderOf({ order = "", reverse }, { Kind, Key, SortingKey }) {
  const [first, second = first] = Kind === "declared" ? [Key?.name, SortingKey?.name] : [];
  /** @type {(a: Item, b: Item, name?: string) => number} */
  const compare = (a, b, name = "__name") => compareValues(a.get(name), b.get(name));
  return (a, b) => {
    const sign = reverse && isScalar(a.get(order)) && isScalar(b.get(order)) ? -1 : 1;
    return sign * compare(a, b, order) || compare(a, b, first) || compare(a, b, second);
  };
}

/**
 * @param {Route} route
 * @param {Shape} shape
 * @param {string} obstacle
 */
function unsortedNote(route, shape, obstacle) {
  const text = h("div", {}, h("b", {}, `Not sorted by ${oneLine(route.order ?? "")}. `), obstacle);
  const wouldHelp = fixedColumns(filterOf(route, shape)).some((name) => name !== route.order);
  const canIndex = wouldHelp && canWrite() && route.path.length === tableOf(route.path).length;
  const remedy = canIndex && buttonLink("Create an index", { ...route, form: "new-index" });
  return h("div", { class: "note mistake warn", role: "alert" }, text, remedy);
}

/**
 * @param {Route} route
 * @param {Shape} shape
 * @param {AbortSignal} signal
 */
async function results(route, shape, signal) {
  const { selection, obstacle } = await selectionOf(route, shape, signal);
  const { items, next, cost } = await readItems(route, selection, signal);
  // Rows that are all here can take any order. Sorting one page of several would mislead.
  const isWhole = !next && !route.from;
  if (isWhole && !selection.OrderBy) items.sort(orderOf(route, shape));
  const [advice, served] = await Promise.all([
    adviceNotes(route, shape, items, signal),
    isWhole ? null : servedOrders(route.path, shape, filterMembers(route, shape), signal),
  ]);

  const result = `${count(items.length)} returned${obstacle && isWhole ? ", sorted here" : ""}`;
  const downloads =
    items.length > 0 && rowDownloads(route.path, shape, selection, isWhole ? items : undefined);
  const none = route.from
    ? "No more items."
    : selection.FilterExpression
      ? "No item matches."
      : "No items.";
  const pages = pager(route, next);
  return [
    lookupForm(route, shape),
    filterForm(route, shape, { first: items[0] }),
    ...advice,
    obstacle && !isWhole && unsortedNote(route, shape, obstacle),
    planLine(cost, result),
    ...(items.length
      ? itemGrid(route, shape, items, (it) => served?.includes(it) ?? true)
      : [nothing(none)]),
    (downloads || pages) && h("div", { class: "bar ending" }, downloads, pages),
  ];
}

/**
 * @param {Route} route
 * @param {Shape} shape
 * @param {AbortSignal} signal
 */
export const itemsView = (route, shape, signal) =>
  results(route, shape, signal).catch((error) => refusedQuery(route, shape, error));
