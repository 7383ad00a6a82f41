// Tables of rows, and their pages.

import { count } from "../values/format.js";
import { h } from "./dom.js";
import { go, linkTo, pageOf, withQuery } from "./route.js";
import { button } from "./widgets.js";

/** @import { Child } from "./dom.js" */
/** @import { Route } from "./route.js" */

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
 * A table that scrolls. A click on a row follows its link. The links are one stop for Tab, and
 * the arrow keys move between them.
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
    const link = target.closest("tr")?.querySelector("a");
    link?.focus({ preventScroll: true });
    link?.click();
  };
  /** @param {MouseEvent & {target: Element}} event A cell that is cut short gets a tooltip. */
  const mouseover = ({ target }) => {
    const place = /** @type {HTMLElement | null} */ (target.closest("th, td"));
    if (place && place.scrollWidth > place.clientWidth) place.title = place.textContent ?? "";
  };
  const lines = rows.map((cells) => h("tr", {}, ...cells));
  const links = lines.flatMap((line) => line.querySelector("a") ?? []);
  /** @param {EventTarget | null} stop */
  const stopAt = (stop) => {
    for (const link of links) link.tabIndex = link === stop ? 0 : -1;
  };
  stopAt(links[0]);
  /** @param {FocusEvent} event */
  const focusin = ({ target }) => target instanceof HTMLAnchorElement && stopAt(target);
  const body = h("tbody", { keydown, click, mouseover, focusin }, ...lines);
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
  const here = pageOf(route);
  const number = route.from ? Number(route.page) || 2 : 1;
  const before = pageBefore.get(linkTo(here));
  const after = { ...here, from: next, page: `${number + 1}` };
  if (next) pageBefore.set(linkTo(after), here);
  return h(
    "nav",
    { class: "buttons", "aria-label": "Pages" },
    button(before || !route.from ? "Previous" : "First", {
      id: "previous",
      disabled: !route.from,
      click: () => go(before ?? withQuery(here, {})),
    }),
    h("span", { class: "page-number" }, `Page ${count(number)}`),
    button("Next", { id: "next", disabled: !next, click: () => go(after) }),
  );
}
