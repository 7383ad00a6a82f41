// What the page shows is all in its URL's fragment, so every view has a link and Back works.

/** @import { Path } from "../values/types.js" */

/**
 * @typedef {object} Route
 * @property {Path} path
 * @property {string} [view] One of a directory's tabs or, without a path, a section.
 * @property {string} [filter]
 * @property {string} [key] A key to look up, as it was typed, in place of a filter.
 * @property {string} [sortingKey]
 * @property {string} [order] The column to sort by.
 * @property {string} [reverse] Anything, for the highest first.
 * @property {string} [group] The columns to group by, with commas between them.
 * @property {string} [measure] An aggregate function, of the column `of`.
 * @property {string} [of]
 * @property {string} [since] Where a change feed is read from.
 * @property {string} [shard] The one shard of a stream that is read.
 * @property {string} [from] The marker of a later page.
 * @property {string} [page] That page's number.
 * @property {string} [item] The open item's path within `path`.
 * @property {string} [form] What else the drawer holds.
 * @property {string} [table] The path of the dropped table that a form is about.
 * @property {string} [id] That table's.
 */

/** Those that go along from one tab of a table to another. */
const QUERY = /** @type {const} */ ([
  "filter",
  "key",
  "sortingKey",
  "order",
  "reverse",
  "group",
  "measure",
  "of",
]);
const PLACE = /** @type {const} */ ([
  "since",
  "shard",
  "from",
  "page",
  "item",
  "form",
  "table",
  "id",
]);
const PARAMETERS = /** @type {const} */ (["view", ...QUERY, ...PLACE]);

/**
 * Throws a URIError for a malformed escape.
 * @returns {Route}
 */
export function currentRoute() {
  const [path, ...query] = location.hash.slice(1).split("?");
  const parameters = new URLSearchParams(query.join("?"));
  /** @type {Route} */
  const route = { path: path.split("/").filter(Boolean).map(decodeURIComponent) };
  for (const name of PARAMETERS) route[name] = parameters.get(name) || undefined;
  return route;
}

/** @param {Route} route */
export function linkTo(route) {
  const query = new URLSearchParams();
  for (const name of PARAMETERS) if (route[name]) query.set(name, route[name]);
  return `#/${route.path.map(encodeURIComponent).join("/")}${query.size ? `?${query}` : ""}`;
}

/**
 * What lies under the drawer.
 * @param {Route} route
 * @returns {Route}
 */
export const pageOf = (route) => ({ ...route, item: "", form: "", table: "", id: "" });

/**
 * The first page of the route's query, with some changes.
 * @param {Route} route
 * @param {Partial<Route>} changes
 * @returns {Route}
 */
export const withQuery = (route, changes) => ({
  ...route,
  ...Object.fromEntries(PLACE.map((name) => [name, undefined])),
  ...changes,
});

/** @param {Route} route */
export function go(route) {
  location.hash = linkTo(route);
}

/**
 * Reads the page again. An open drawer stays as it is, unless the route leaves it.
 * @param {Route} [route] Where to go first.
 */
export function refresh(route) {
  if (route && linkTo(route) !== location.hash) history.pushState(null, "", linkTo(route));
  dispatchEvent(new Event("refresh"));
}

/** Tells the page that a write has ended, so what it shows may be out of date. */
export const storeChanged = () => dispatchEvent(new Event("store-changed"));
