// The Items tab: a page of a query's rows, and its plan.

import { directoryUrl, isRefusal, post, toItem } from "./api.js";
import { h } from "./dom.js";
import { filterForm, findMistake } from "./filter.js";
import { count, duration, oneLine, plural } from "./format.js";
import { locate } from "./partitions.js";
import { go, linkTo } from "./route.js";
import { plain, spell, summary } from "./values.js";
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
  "full-scan": "Every row is read. == or IN on the key would narrow it.",
};

/**
 * A full page of items, or the last ones. The server may end its own pages short, or even empty.
 * @param {Route} route
 * @param {AbortSignal} signal
 */
async function query({ path, filter, from }, signal) {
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
      FilterExpression: filter,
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
    h("li", badge, page.access.replace("-", " ")),
    ...facts.map((fact) => h("li", {}, fact)),
  );
}

/**
 * The server plans by a directory's own schema, and a partition has none.
 * @param {Route} route
 * @param {Shape} shape
 */
function partitionAdvice({ filter }, { inheritedFrom }) {
  if (!filter || !inheritedFrom) return null;
  const href = linkTo({ path: inheritedFrom, view: "items", filter });
  return h(
    "p",
    { class: "note" },
    "Inside a partition, a filter on the key still reads every row. ",
    h("a", { href }, "Run it on the whole table"),
    ", where it can name the partition too.",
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
    if (!name.startsWith("__") && !types.has(name)) types.set(name, spell(value).type);
  }
  return [...types].map(([name, type]) => ({ name, type }));
}

/**
 * What a column means for where an item lies, or "".
 * @param {Shape} shape
 * @param {string} column
 */
function roleOf({ Schema, PartitionBy }, column) {
  if (column === Schema?.key) return "key";
  if (column === Schema?.sortingKey) return "sorting key";
  return PartitionBy.includes(column) ? "partition" : "";
}

/** @param {Value | undefined} value */
function valueCell(value) {
  if (!value) return h("td", { class: "absent" });
  if ("S" in value) return cell(summary(value));
  return h("td", { class: "N" in value ? "number" : "typed" }, summary(value));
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
    return (/^(long|int|double)$/.test(type) ? numberHeading : heading)(oneLine(name), about);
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
    ...columns.map(({ name }) => valueCell(item.get(name))),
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
function exampleFor({ Schema }, first) {
  const key = Schema?.key ?? "__name";
  const value = first?.get(key);
  const text = plain(value);
  if (!value || !/^\w+$/.test(key) || !/^[^'\n]{1,40}$/.test(text)) return "starts(__name, 'a')";
  return `${key} == ${"S" in value ? `'${text}'` : text}`;
}

/**
 * @param {Route} route
 * @param {Shape} shape
 * @param {AbortSignal} signal
 */
export async function itemsView(route, shape, signal) {
  let page;
  try {
    page = await query(route, signal);
  } catch (error) {
    if (!isRefusal(error, 400) && !isRefusal(error, 413)) throw error;
    const mistake = findMistake(route.filter ?? "", error.message);
    return [...filterForm(route, exampleFor(shape), mistake), !mistake && problem(error)];
  }
  const { items, next } = page;
  // A query has no order. Sorting one page of several would suggest that it has.
  if (!next && !route.from) items.sort((a, b) => (nameOf(a) < nameOf(b) ? -1 : 1));
  const none = route.from ? "No more items." : route.filter ? "No item matches." : "No items.";
  return [
    ...filterForm(route, exampleFor(shape, items[0])),
    h("div", { class: "bar" }, plan(page), pager(route, next)),
    page.access === "full-scan" && partitionAdvice(route, shape),
    ...(items.length ? itemGrid(route, shape, items, signal) : [nothing(none)]),
  ];
}
