// Pieces that several views share.

import { isRefusal } from "./api.js";
import { h, part } from "./dom.js";
import { oneLine } from "./format.js";
import { go, linkTo } from "./route.js";

/** @import { Path } from "./api.js" */
/** @import { Child } from "./dom.js" */
/** @import { Route } from "./route.js" */

/** @param {unknown} error */
export const problem = (error) =>
  h("p", { class: "note bad", role: "alert" }, error instanceof Error ? error.message : `${error}`);

/**
 * The same for a failure to read `path`. The server's words for a missing one do not name it.
 * @param {unknown} error
 * @param {Path} path
 */
export function problemAt(error, path) {
  if (!isRefusal(error, 404) || !path.length) return problem(error);
  const name = oneLine(path.join("/"));
  return problem(`${error.message}: ${name}. Check the link; it may have been renamed or deleted.`);
}

/** @param {Child[]} children */
export const nothing = (...children) => h("p", { class: "nothing" }, ...children);

let announcement = 0;

/** @param {string} text Shown for a moment, and read out by a screen reader. */
export function announce(text) {
  part("status").textContent = text;
  clearTimeout(announcement);
  announcement = setTimeout(() => part("status").replaceChildren(), 4000);
}

/**
 * @param {string} label
 * @param {import("./dom.js").Attributes} attributes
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

/** @param {Child[]} children */
export const cell = (...children) => h("td", {}, ...children);
/** @param {Child} child */
export const numberCell = (child) => h("td", { class: "number" }, child);
/** @param {Child[]} children */
export const heading = (...children) => h("th", { scope: "col" }, ...children);
/** @param {Child[]} children */
export const numberHeading = (...children) =>
  h("th", { scope: "col", class: "number" }, ...children);
/** @param {Child} child */
export const nameCell = (child) => h("th", { scope: "row" }, child);

/** @param {Element | null | undefined} row */
const linkIn = (row) => /** @type {HTMLElement | null} */ (row?.querySelector("a, button"));

/**
 * A table that scrolls. A click on a row follows its link, and the arrow keys move between links.
 * @param {string} label
 * @param {HTMLElement[]} headings
 * @param {HTMLElement[][]} rows
 */
export function grid(label, headings, rows) {
  /** @param {KeyboardEvent & {target: Element}} event */
  const keydown = (event) => {
    if (event.key !== "ArrowDown" && event.key !== "ArrowUp") return;
    const row = event.target.closest("tr");
    event.preventDefault();
    linkIn(
      event.key === "ArrowUp" ? row?.previousElementSibling : row?.nextElementSibling,
    )?.focus();
  };
  /** @param {MouseEvent & {target: Element}} event */
  const click = ({ target }) => {
    if (target.closest("a, button") || !getSelection()?.isCollapsed) return;
    const link = linkIn(target.closest("tr"));
    link?.focus({ preventScroll: true });
    link?.click();
  };
  const body = h("tbody", { keydown, click }, ...rows.map((cells) => h("tr", {}, ...cells)));
  const head = h("thead", {}, h("tr", {}, ...headings));
  return h("div", { class: "grid" }, h("table", { "aria-label": label }, head, body));
}

/**
 * Markers lead only forward, so this remembers where each page was reached from.
 * @type {Map<string, Route>}
 */
const pageBefore = new Map();

/**
 * @param {Route} route
 * @param {string | undefined} next The next page's marker, if there is one.
 */
export function pager(route, next) {
  if (!route.from && !next) return null;
  const here = { ...route, item: undefined };
  const before = pageBefore.get(linkTo(here));
  const after = { ...here, from: next };
  if (next) pageBefore.set(linkTo(after), here);
  return h(
    "nav",
    { class: "buttons", "aria-label": "Pages" },
    button(before || !route.from ? "Previous" : "First", {
      id: "previous",
      disabled: !route.from,
      click: () => go(before ?? { ...here, from: undefined }),
    }),
    button("Next", { id: "next", disabled: !next, click: () => go(after) }),
  );
}

/**
 * Selects an element's text and copies it. Only HTTPS and loopback pages have a clipboard.
 * @param {HTMLElement} element
 */
export async function copyText(element) {
  getSelection()?.selectAllChildren(element);
  try {
    await navigator.clipboard.writeText(element.textContent ?? "");
    getSelection()?.removeAllRanges();
    announce("Copied");
  } catch {
    announce("Selected: press Ctrl+C or ⌘C to copy");
  }
}
