// The Files tab: a directory's entries.

import { isDirectory, listEntries } from "../server/listings.js";
import { isPartition } from "../server/tables.js";
import { h } from "../ui/dom.js";
import { cell, grid, heading, nameCell, numberCell, numberHeading, pager } from "../ui/grid.js";
import { linkTo } from "../ui/route.js";
import { nothing } from "../ui/widgets.js";
import { bytes, count, moment, oneLine } from "../values/format.js";

/** @import { Route } from "../ui/route.js" */
/** @import { Entry } from "../values/types.js" */

const PAGE_ENTRIES = 100;

/** @param {Entry} entry */
function kindOf(entry) {
  if (isDirectory(entry)) return isPartition(entry.Name) ? "partition" : "directory";
  return entry.Attributes?.length && !entry.Size ? "item" : "file";
}

/**
 * @param {Route} route Of the directory that holds the entry.
 * @param {Entry} entry
 */
export function entryLink(route, entry) {
  const { Name } = entry;
  const href = linkTo(
    isDirectory(entry) ? { path: [...route.path, Name] } : { ...route, item: Name },
  );
  return h("a", { id: `entry${href}`, href, class: `entry ${kindOf(entry)}` }, oneLine(Name));
}

/**
 * @param {Route} route
 * @param {AbortSignal} signal
 */
export async function filesView(route, signal) {
  const { Entries, More } = await listEntries(route.path, PAGE_ENTRIES, signal, route.from);
  const pages = pager(route, More ? Entries.at(-1)?.Name : undefined);
  const total = `${count(Entries.length)} ${Entries.length === 1 ? "entry" : "entries"}`;
  const caption = h("span", { class: "muted" }, pages ? `${total} on this page` : total);
  const bar = h("div", { class: "bar" }, caption, pages);
  if (!Entries.length) return [nothing("Nothing is here."), pages && bar];
  const headings = [heading("Name"), heading("Kind"), numberHeading("Size"), heading("Modified")];
  const rows = Entries.map((entry) => [
    nameCell(entryLink(route, entry)),
    cell(kindOf(entry)),
    numberCell(kindOf(entry) === "file" && bytes(entry.Size)),
    cell(moment(entry.Modified / 1e6)),
  ]);
  return [grid("Entries", headings, rows), bar];
}
