// The Indexes tab: a table's indexes, with the progress of their builds.

import { call } from "../server/api.js";
import { canWrite } from "../server/identity.js";
import { h } from "../ui/dom.js";
import { cell, grid, heading, numberCell } from "../ui/grid.js";
import { followLive } from "../ui/live.js";
import { wordsFor, writeButton } from "../ui/notices.js";
import { refresh } from "../ui/route.js";
import { buttonLink, emptyState, messageOf } from "../ui/widgets.js";
import { oneLine, plural } from "../values/format.js";

/** @import { Route } from "../ui/route.js" */
/** @import { Index, Path, Shape } from "../values/types.js" */

const POLL_MS = 500;
const STATE_TONES = { building: "warn", ready: "good", failed: "bad" };

/** @param {string[]} names */
const listed = (names) => names.map((name) => oneLine(name)).join(", ");

/** @param {Index} index */
function stateOf({ Name, State, PercentDone = 0, RowsDone = 0, Cause }) {
  const badge = h("span", { class: `badge ${STATE_TONES[State]}` }, State);
  if (State !== "building") return cell(badge, Cause && h("small", {}, messageOf(Cause)));
  const bar = h("progress", { max: 100, value: PercentDone, "aria-label": `Build of ${Name}` });
  return cell(badge, bar, h("small", {}, `${PercentDone}%, ${plural(RowsDone, "row")}`));
}

/**
 * @param {Path} table
 * @param {string} Name
 */
function dropIndexButton(table, Name) {
  const words = {
    question: `Drop the index ${Name}? Queries that use it will read more, or lose their order.`,
    ...wordsFor("drop", `the index ${Name}`),
  };
  const attributes = { id: `drop-${Name}`, class: "danger small", "aria-label": `Drop ${Name}` };
  return writeButton("Drop", attributes, words, () => call("DropIndex", table, { Name }));
}

/**
 * @param {Route} route
 * @param {Shape} shape
 * @param {AbortSignal} signal
 */
export function indexesView(route, { Indexes }, signal) {
  const create = canWrite() && buttonLink("New index", { ...route, form: "new-index" }, "primary");
  const purpose =
    "An index finds rows by other columns than the keys, sorts them, or makes their values unique.";
  if (!Indexes.length) return [emptyState("No indexes", purpose, create)];

  const states = new Map(Indexes.map((index) => [index.Name, stateOf(index)]));
  const rows = Indexes.map(({ Name, Key, SortingKey, Include = [], Unique }) => [
    h("th", { scope: "row" }, Name, Unique && h("small", {}, "unique")),
    cell(Key.length ? listed(Key) : h("span", { class: "muted" }, "the table's")),
    cell(listed(SortingKey)),
    cell(Include === "*" ? "everything" : listed(Include)),
    states.get(Name) ?? cell(),
    numberCell(canWrite() && dropIndexButton(route.path, Name)),
  ]);
  const headings = ["Name", "Key", "Sorted by", "Includes", "State"].map((label) => heading(label));
  const table = grid("Indexes", [...headings, cell()], rows);
  table.classList.add("wrapped");
  const top = h("div", { class: "bar" }, h("p", { class: "muted" }, purpose), create);
  if (!Indexes.some(({ State }) => State === "building")) return [top, table];

  /** @param {AbortSignal} limit */
  const step = async (limit) => {
    /** @type {Index[]} */
    const now = (await call("DescribeTable", route.path, {}, limit)).Indexes;
    for (const index of now) states.get(index.Name)?.replaceChildren(...stateOf(index).childNodes);
    if (!now.some(({ State }) => State === "building")) refresh();
  };
  const { trouble } = followLive(table, { step, intervalMs: POLL_MS, patienceMs: 5000 }, signal);
  // A write should redraw this list, which has no history to lose.
  delete table.dataset.live;
  return [top, trouble, table];
}
