// Pieces that several views share.

import { isRefusal } from "../server/api.js";
import { pathText } from "../values/format.js";
import { h } from "./dom.js";
import { linkTo } from "./route.js";

/** @import { Path } from "../values/types.js" */
/** @import { Attributes, Child } from "./dom.js" */
/** @import { Route } from "./route.js" */

/**
 * An error's message as a sentence. The server's lack the capital and the period.
 * @param {unknown} error
 */
export function messageOf(error) {
  const text = error instanceof Error ? error.message : `${error}`;
  return text.charAt(0).toUpperCase() + text.slice(1) + (/[.?]$/.test(text) ? "" : ".");
}

/** @param {unknown} error */
export const problem = (error) => h("p", { class: "note bad", role: "alert" }, messageOf(error));

/**
 * The same for a failure to read `path`. The server's words for a missing one do not name it.
 * @param {unknown} error
 * @param {Path} path
 */
export function problemAt(error, path) {
  if (!isRefusal(error, 404) || !path.length) return problem(error);
  const name = pathText(path);
  return problem(`${error.message}: ${name}. Check the link; it may have been renamed or deleted.`);
}

/** @param {Child[]} children */
export const nothing = (...children) => h("p", { class: "nothing" }, ...children);

/**
 * @param {string} label
 * @param {Attributes} attributes
 */
export const button = (label, attributes) => h("button", { type: "button", ...attributes }, label);

/** @param {Record<string, string>} values By label. */
export const figures = (values) =>
  h(
    "dl",
    { class: "figures" },
    ...Object.entries(values).map(([label, value]) =>
      h("div", {}, h("dt", {}, label), h("dd", {}, value)),
    ),
  );

/**
 * @param {string} title
 * @param {string} caption
 * @param {Child[]} children
 */
export const panel = (title, caption, ...children) =>
  h(
    "section",
    { class: "panel", "aria-label": title },
    h("h2", {}, title),
    caption && h("p", { class: "muted" }, caption),
    ...children,
  );

/** @param {string} name An attribute's, which may then wrap after an underscore. */
export const wrappable = (name) =>
  name.split(/(?<=_)/).flatMap((piece, index) => (index ? [h("wbr"), piece] : piece));

/**
 * A link that looks like a button.
 * @param {string} label
 * @param {Route} route
 */
export const buttonLink = (label, route, kind = "") =>
  h(
    "a",
    { id: `to-${label.replaceAll(" ", "-")}`, class: `button ${kind}`, href: linkTo(route) },
    label,
  );

/**
 * What stands in place of a list that has nothing yet.
 * @param {string} title
 * @param {string} text
 * @param {Child[]} actions
 */
export const emptyState = (title, text, ...actions) =>
  h(
    "section",
    { class: "panel empty" },
    h("h2", {}, title),
    h("p", { class: "muted" }, text),
    ...actions,
  );

/**
 * A section's page.
 * @param {string} title
 * @param {Child} action
 * @param {Child[]} children
 */
export const sectionPage = (title, action, ...children) =>
  h("div", { class: "page" }, h("div", { class: "top" }, h("h1", {}, title), action), ...children);
