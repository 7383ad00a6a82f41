// The Dropped page: the tables that can still come back, and the drawer that brings one back.

import { call, isRefusal, serverTime } from "../server/api.js";
import { canWrite, identity } from "../server/identity.js";
import { listContainers } from "../server/listings.js";
import { h } from "../ui/dom.js";
import { guardForm, labelled, textInput, ticked } from "../ui/fields.js";
import { cell, grid, heading, nameCell, numberCell } from "../ui/grid.js";
import { wordsFor } from "../ui/notices.js";
import { linkTo } from "../ui/route.js";
import { emptyState, sectionPage } from "../ui/widgets.js";
import { count, moment, oneLine, pathText, period } from "../values/format.js";

/** @import { Drawer } from "../ui/drawer.js" */
/** @import { Path } from "../values/types.js" */

const MOST_LISTED = 1000;

/**
 * @typedef {object} DroppedTable
 * @property {Path} path
 * @property {string} Id
 * @property {string} Cause
 * @property {number} DroppedAt
 * @property {number} KeptUntil
 */

/**
 * @param {Path} directory
 * @param {AbortSignal} signal
 * @returns {Promise<{tables: DroppedTable[], isCut: boolean}>}
 */
async function listDropped(directory, signal) {
  const { Tables, NextMarker } = await call(
    "ListDropped",
    directory,
    { Limit: MOST_LISTED },
    signal,
  );
  const tables = Tables.map((/** @type {{Path: string}} */ table) => ({
    ...table,
    path: [directory[0], ...table.Path.split("/")],
  }));
  return { tables, isCut: Boolean(NextMarker) };
}

/** @param {DroppedTable} table */
function droppedRow({ path, Id, Cause, DroppedAt, KeptUntil }) {
  const name = pathText(path);
  const href = linkTo({ path: [], view: "dropped", form: "undrop", table: path.join("/"), id: Id });
  const back = {
    id: `undrop-${Id}`,
    class: "button small",
    href,
    "aria-label": `Bring back ${name}`,
  };
  const left = KeptUntil - serverTime();
  return [
    nameCell(name),
    cell(moment(DroppedAt * 1000), h("small", {}, Cause)),
    h("td", { title: moment(KeptUntil * 1000) }, left > 0 ? period(left) : "a moment"),
    numberCell(canWrite() && h("a", back, "Bring back")),
  ];
}

/** @param {AbortSignal} signal */
export async function droppedView(signal) {
  const places = identity.Tables.length ? identity.Tables : await listContainers(signal);
  const lists = await Promise.all(places.map((place) => listDropped(place.split("/"), signal)));
  const byId = new Map(lists.flatMap(({ tables }) => tables).map((table) => [table.Id, table]));
  const tables = [...byId.values()].sort((a, b) => b.DroppedAt - a.DroppedAt);
  const purpose =
    "A table that is dropped or replaced waits here for a while, and can come back whole.";
  if (!tables.length)
    return sectionPage("Dropped tables", null, emptyState("Nothing is waiting", purpose));
  const headings = [heading("Table"), heading("Gone since"), heading("Kept for"), cell()];
  const table = grid("Dropped tables", headings, tables.map(droppedRow));
  table.classList.add("wrapped");
  const cut =
    lists.some(({ isCut }) => isCut) &&
    ` Only the first ${count(MOST_LISTED)} of a container are listed.`;
  return sectionPage("Dropped tables", null, h("p", { class: "muted" }, purpose, cut), table);
}

/** @param {Drawer} drawer */
export async function loadUndrop(drawer) {
  const { table = "", id: Id } = drawer.route;
  const [container, ...inside] = table.split("/");
  drawer.title = `Bring back ${oneLine(table)}`;
  const isTaken = await call("GetStatus", [container, ...inside], {}, drawer.signal).then(
    () => true,
    (error) => {
      if (isRefusal(error, 404)) return false;
      throw error;
    },
  );
  const to = textInput({ required: true, autofocus: true });
  to.value = inside.join("/") + (isTaken ? "-restored" : "");
  const replaces = h("input", { type: "checkbox" });
  replaces.addEventListener("change", () => {
    if (replaces.checked) to.value = inside.join("/");
  });

  /** @param {HTMLFormElement} form */
  const send = (form) => {
    if (!form.reportValidity()) return;
    const path = [container, ...to.value.split("/").filter(Boolean)];
    const name = pathText(path);
    const words = wordsFor("bring", `back ${name}`);
    const members = { Id, To: path.slice(1).join("/"), Replace: replaces.checked };
    drawer.write(words, () => call("UndropTable", [container, ...inside], members), {
      next: { path },
    });
  };
  const fields = [
    isTaken &&
      h(
        "p",
        { class: "note warn" },
        "Another table has its old name now. Give it a new one, or swap the two.",
      ),
    labelled("Name", to, `Its path within ${container}.`),
    isTaken &&
      ticked(
        replaces,
        "Swap it with the table of that name",
        "That one then waits among the dropped.",
      ),
  ];
  guardForm(drawer, drawer.fillForm(fields, "Bring back", send));
}
