// A directory's heading and tabs.

import { listEntries } from "./api.js";
import { definitionLine, indexList } from "./definition.js";
import { h } from "./dom.js";
import { filesView } from "./files.js";
import { oneLine } from "./format.js";
import { itemsView } from "./items.js";
import { layoutView } from "./layout.js";
import { inheritedShape } from "./partitions.js";
import { linkTo } from "./route.js";

/** @import { Path, Shape } from "./api.js" */
/** @import { Route } from "./route.js" */

const TABS = { items: "Items", files: "Files", layout: "Layout" };

/**
 * @param {Route} route
 * @param {Shape} shape
 * @param {AbortSignal} signal
 */
async function tabOf({ path, view, filter }, shape, signal) {
  if (view && Object.hasOwn(TABS, view)) return view;
  if (filter || shape.Key || shape.PartitionBy.length) return "items";
  const { Entries } = await listEntries(path, 20, signal);
  return Entries.some((entry) => entry.Attributes?.length) ? "items" : "files";
}

/** @param {Path} path */
function title(path) {
  const parents = path
    .slice(0, -1)
    .flatMap((name, depth) => [
      h("a", { href: linkTo({ path: path.slice(0, depth + 1) }) }, oneLine(name)),
      h("span", { class: "slash" }, "/"),
    ]);
  return h("h1", {}, ...parents, h("bdi", {}, oneLine(path[path.length - 1])));
}

/**
 * @param {Route} route
 * @param {AbortSignal} signal
 */
export async function directoryView(route, signal) {
  const { path } = route;
  const shape = await inheritedShape(path, signal);
  const tab = await tabOf(route, shape, signal);
  const tabs = Object.entries(TABS).map(([view, label]) => {
    const href = linkTo({ path, view });
    return h("a", { id: `tab-${view}`, href, "aria-current": view === tab && "page" }, label);
  });
  const top = h("div", { class: "top" }, title(path), h("nav", { "aria-label": "Views" }, ...tabs));
  const head = [top, definitionLine(shape), indexList(shape)];
  if (tab === "layout") return h("div", { class: "page" }, ...head, layoutView(path, signal));
  const content = await (tab === "items"
    ? itemsView(route, shape, signal)
    : filesView(route, signal));
  return h("div", { class: "page fitted" }, ...head, ...content);
}
