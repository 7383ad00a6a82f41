// A page of items as a grid, whose headings sort it.

import { h } from "../ui/dom.js";
import { cell, grid, heading, nameCell } from "../ui/grid.js";
import { go, linkTo, withQuery } from "../ui/route.js";
import { button } from "../ui/widgets.js";
import { columnsOf, roleOf } from "../values/columns.js";
import { oneLine, plural } from "../values/format.js";
import { plain, summary } from "../values/values.js";

/** @import { Route } from "../ui/route.js" */
/** @import { Column, Item, Shape, Value } from "../values/types.js" */

const MOST_COLUMNS = 60;

/**
 * @param {Value | undefined} value
 * @param {boolean} isKey A binary key shows as it is typed to find it.
 */
export function valueCell(value, isKey = false) {
  if (!value) return h("td", { class: "absent" });
  if (isKey && "B" in value) return h("td", { class: "typed" }, oneLine(value.B));
  if ("S" in value) return cell(summary(value));
  return h("td", { class: "N" in value || "DEC" in value ? "number" : "typed" }, summary(value));
}

/**
 * The headings are one stop for Tab, and the arrow keys move among them.
 * @param {KeyboardEvent & {target: Element}} event
 */
function moveAlongHeadings(event) {
  const here = event.target.closest("th");
  const step = { ArrowLeft: here?.previousElementSibling, ArrowRight: here?.nextElementSibling };
  if (!Object.hasOwn(step, event.key)) return;
  event.preventDefault();
  Object(step)[event.key]?.querySelector("button")?.focus();
}

/**
 * A press sorts upwards, the next downwards, and the third not at all.
 * @param {Route} route
 * @param {Shape} shape
 * @param {Column} column
 * @param {{index: number, isSortable: boolean, isStop: boolean}} place
 */
function sortingHeading(route, shape, { name, type }, { index, isSortable, isStop }) {
  const direction = route.order === name && (route.reverse ? "descending" : "ascending");
  const order = direction === "descending" ? "" : name;
  const click = () =>
    go(withQuery(route, { order, reverse: direction === "ascending" ? "1" : "" }));
  const sorter = button(oneLine(name), {
    id: `sort-${index}`,
    class: `sorter ${isSortable ? "sortable" : ""}`,
    tabindex: isStop ? 0 : -1,
    title: `Sort by ${name}`,
    click,
    keydown: moveAlongHeadings,
  });
  const role = roleOf(shape, name);
  const about = h("small", {}, type, role && h("b", {}, ` ${role}`));
  const isNumber = /^(long|int|double|decimal)$/.test(type);
  const attributes = {
    scope: "col",
    class: isNumber && "number",
    "aria-sort": isSortable && direction,
  };
  return h("th", attributes, sorter, about);
}

/**
 * @param {Route} route
 * @param {Shape} shape
 * @param {Item[]} items Each with its path from the table as its name.
 * @param {(column: string) => boolean} canSortBy
 */
export function itemGrid(route, shape, items, canSortBy) {
  const all = columnsOf(shape, items);
  const columns = all.slice(0, MOST_COLUMNS);
  const stop = Math.max(
    0,
    columns.findIndex(({ name }) => name === route.order),
  );
  const headings = columns.map((column, index) =>
    sortingHeading(route, shape, column, {
      index,
      isSortable: canSortBy(column.name),
      isStop: index === stop,
    }),
  );
  const rows = items.map((item, index) => {
    const path = plain(item.get("__name"));
    const link = { id: `row-${index}`, href: linkTo({ ...route, item: path }) };
    return [
      nameCell(h("a", link, oneLine(path.slice(path.lastIndexOf("/") + 1)))),
      ...columns.map(({ name }) => valueCell(item.get(name), Boolean(roleOf(shape, name)))),
    ];
  });
  const hidden = all.length - columns.length;
  return [
    grid("Items", [heading("Name", h("small", {}, "__name")), ...headings], rows),
    hidden > 0 && h("p", { class: "muted" }, `Open an item for ${plural(hidden, "more column")}.`),
  ];
}
