// What the page shows is all in its URL's fragment, so every view has a link and Back works.

/** @import { Path } from "./api.js" */

/**
 * @typedef {object} Route
 * @property {Path} path
 * @property {string} [view] One of a directory's tabs, or "activity".
 * @property {string} [filter]
 * @property {string} [key] A key to look up, as it was typed, in place of a filter.
 * @property {string} [sortingKey]
 * @property {string} [from] The marker of a later page.
 * @property {string} [item] The open item's path within `path`.
 */

const PARAMETERS = /** @type {const} */ (["view", "filter", "key", "sortingKey", "from", "item"]);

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

/** @param {Route} route */
export function go(route) {
  location.hash = linkTo(route);
}

/**
 * Reads everything on the page again.
 * @param {Route} [route] Where to go first.
 */
export function refresh(route) {
  if (route && linkTo(route) !== location.hash) history.pushState(null, "", linkTo(route));
  dispatchEvent(new Event("refresh"));
}
