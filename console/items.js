// The Items tab: a page of a query's rows, and its plan.

import { directoryUrl, isRefusal, post, toItem } from "./api.js";
import { lookupForm, selection } from "./definition.js";
import { h } from "./dom.js";
import { filterForm, findMistake } from "./filter.js";
import { count, duration, oneLine, plural } from "./format.js";
import { locate } from "./partitions.js";
import { go, linkTo } from "./route.js";
import { compareKeys, plain, summary, typeOf } from "./values.js";
import {
  announce,
  button,
  cell,
  grid,
  heading,
  nameCell,
  nothing,
  numberHeading,
  pager,
  problem,
} from "./widgets.js";

/** @import { Item, Shape, Value } from "./api.js" */
/** @import { Route } from "./route.js" */

const PAGE_ITEMS = 100;
const MOST_COLUMNS = 60;

/** @type {Record<string, string>} */
const ACCESS_MEANINGS = {
  lookup: "The filter names whole items, which are read directly.",
  "range-scan": "The filter names row groups, and only those are read.",
  index: "The filter names keys of an index, and only their rows are read.",
  "full-scan": "Every row is read. == or IN on the key, or on that of an index, would narrow it.",
};

/**
 * A full page of items, or the last ones. The server may end its own pages short, or even empty.
 * @param {Route} route
 * @param {Shape} shape
 * @param {AbortSignal} signal
 */
async function query(route, shape, signal) {
  const { path, from } = route;
  const started = performance.now();
  /** @type {Item[]} */
  const items = [];
  let next = from;
  let rowsRead = 0;
  /** @type {Response} */
  let response;
  const header = (/** @type {string} */ name) => response.headers.get(`X-Sheaf-${name}`) ?? "";
  do {
    const members = {
      ...selection(route, shape),
      AttributesToGet: "*,__collection_id",
      Limit: PAGE_ITEMS - items.length,
      Marker: next,
      Explain: true,
    };
    response = await post("Query", directoryUrl(path), members, signal);
    const { Items, NextMarker, LastItemIncluded } = await response.json();
    items.push(...Items.map(toItem));
    rowsRead += Number(header("Rows-Read"));
    next = LastItemIncluded === "TRUE" ? undefined : NextMarker;
  } while (next && items.length < PAGE_ITEMS);
  return {
    items,
    next,
    access: header("Access"),
    index: header("Index"),
    rowsRead,
    partitionsRead: Number(header("Partitions-Read")),
    partitions: Number(header("Partitions-Total")),
    seconds: Math.ceil(performance.now() - started) / 1000,
  };
}

/** @param {Awaited<ReturnType<typeof query>>} page */
function plan(page) {
  const facts = [
    `${count(page.partitionsRead)} of ${plural(page.partitions, "partition")}`,
    `${plural(page.rowsRead, "row")} read`,
    `${count(page.items.length)} returned`,
    duration(page.seconds),
  ];
  const badge = { class: `badge ${page.access}`, title: ACCESS_MEANINGS[page.access] };
  return h(
    "ul",
    { class: "plan", "aria-label": "Plan" },
    h("li", badge, page.index ? `index ${page.index}` : page.access.replace("-", " ")),
    ...facts.map((fact) => h("li", {}, fact)),
  );
}

/** @param {Item} item */
const nameOf = (item) => plain(item.get("__name"));

/**
 * The schema's columns, and then any other attributes of these items.
 * @param {Shape} shape
 * @param {Item[]} items
 */
function columnsOf({ Schema }, items) {
  const types = new Map(Schema?.fields.map(({ name, type }) => [name, type]));
  for (const [name, value] of items.flatMap((item) => [...item])) {
    const isKnown = (types.get(name) ?? "null") !== "null";
    if (!name.startsWith("__") && !isKnown) types.set(name, typeOf(value));
  }
  return [...types].map(([name, type]) => ({ name, type }));
}

/**
 * What a column means for where an item lies, or "".
 * @param {Shape} shape
 * @param {string} column
 */
function roleOf({ Key, SortingKey, PartitionBy }, column) {
  if (column === Key?.name) return "key";
  if (column === SortingKey?.name) return "sorting key";
  return PartitionBy.some(({ name }) => name === column) ? "partition" : "";
}

/**
 * @param {Value | undefined} value
 * @param {string} role
 */
function valueCell(value, role) {
  if (!value) return h("td", { class: "absent" });
  // A binary key shows as it is typed to find it.
  if (role && "B" in value) return h("td", { class: "typed" }, oneLine(value.B));
  if ("S" in value) return cell(summary(value));
  return h("td", { class: "N" in value || "DEC" in value ? "number" : "typed" }, summary(value));
}

/**
 * @param {Route} route
 * @param {Shape} shape
 * @param {Item[]} items
 * @param {AbortSignal} signal
 */
function itemGrid(route, shape, items, signal) {
  const all = columnsOf(shape, items);
  const columns = all.slice(0, MOST_COLUMNS);
  const headings = columns.map(({ name, type }) => {
    const role = roleOf(shape, name);
    const about = h("small", {}, type, role && h("b", {}, ` ${role}`));
    return (/^(long|int|double|decimal)$/.test(type) ? numberHeading : heading)(
      oneLine(name),
      about,
    );
  });
  /** @type {(item: Item, index: number) => HTMLElement} */
  const opener = (item, index) => {
    const [id, name] = [`row-${index}`, nameOf(item)];
    if (!shape.PartitionBy.length) {
      return h("a", { id, href: linkTo({ ...route, item: name }) }, oneLine(name));
    }
    const click = () =>
      locate(route.path, item, signal).then(
        (path) => go({ ...route, item: path }),
        (error) => signal.aborted || announce(error.message),
      );
    return button(oneLine(name), { id, class: "link", click });
  };
  const rows = items.map((item, index) => [
    nameCell(opener(item, index)),
    ...columns.map(({ name }) => valueCell(item.get(name), roleOf(shape, name))),
  ]);
  const hidden = all.length - columns.length;
  return [
    grid("Items", [heading("Name", h("small", {}, "__name")), ...headings], rows),
    hidden > 0 && h("p", { class: "muted" }, `Open an item for ${plural(hidden, "more column")}.`),
  ];
}

/**
 * A filter to suggest: the first item's key, if it needs no special quoting.
 * @param {Shape} shape
 * @param {Item} [first]
 */
function exampleFor({ Key }, first) {
  const key = Key?.name ?? "__name";
  const value = first?.get(key);
  const text = plain(value);
  const isSimple = value && !("B" in value) && /^\w+$/.test(key) && /^[^'\n]{1,40}$/.test(text);
  if (!isSimple) return "starts(__name, 'a')";
  return `${key} == ${"S" in value ? `'${text}'` : text}`;
}

/**
 * A declared table's items go by the values of their keys, and a named table's by their names.
 * @param {Shape} shape
 * @returns {(a: Item, b: Item) => number}
 */
function orderOf({ Kind, Key, SortingKey }) {
  const [first, second = first] = Kind === "declared" ? [Key?.name, SortingKey?.name] : [];
  /** @type {(a: Item, b: Item, name?: string) => number} */
  const compare = (a, b, name = "__name") => compareKeys(a.get(name), b.get(name));
  return (a, b) => compare(a, b, first) || compare(a, b, second);
}

/**
 * @param {Route} route
 * @param {Shape} shape
 * @param {AbortSignal} signal
 */
export async function itemsView(route, shape, signal) {
  let page;
  try {
    page = await query(route, shape, signal);
  } catch (error) {
    if (!isRefusal(error, 400) && !isRefusal(error, 413)) throw error;
    const mistake = route.filter ? findMistake(route.filter, error.message) : undefined;
    const forms = [lookupForm(route, shape), ...filterForm(route, exampleFor(shape), mistake)];
    return [...forms, !mistake && problem(error)];
  }
  const { items, next } = page;
  // A query has no order. Sorting one page of several would suggest that it has.
  if (!next && !route.from) items.sort(orderOf(shape));
  const isNarrowed = route.filter || route.key;
  const none = route.from ? "No more items." : isNarrowed ? "No item matches." : "No items.";
  return [
    lookupForm(route, shape),
    ...filterForm(route, exampleFor(shape, items[0])),
    h("div", { class: "bar" }, plan(page), pager(route, next)),
    ...(items.length ? itemGrid(route, shape, items, signal) : [nothing(none)]),
  ];
}
