// The Keys page: the access keys that the store holds.

import { call } from "../server/api.js";
import { identity } from "../server/identity.js";
import { h } from "../ui/dom.js";
import { cell, grid, heading, numberCell } from "../ui/grid.js";
import { wordsFor, writeButton } from "../ui/notices.js";
import { buttonLink, emptyState, sectionPage } from "../ui/widgets.js";
import { moment } from "../values/format.js";

/** @typedef {{Name: string, Role: string, Containers: string[], Tables: string[], Created: string}} ListedKey */

/** @param {string} Name */
function revokeButton(Name) {
  const who =
    Name === identity.Name
      ? "This tab uses it, and will ask for another."
      : "Whatever uses it is refused from then on.";
  const words = {
    question: `Revoke the key ${Name}? ${who}`,
    ...wordsFor("revoke", `the key ${Name}`),
  };
  const attributes = {
    id: `revoke-${Name}`,
    class: "danger small",
    "aria-label": `Revoke ${Name}`,
  };
  return writeButton("Revoke", attributes, words, () => call("RevokeKey", [], { Name }));
}

/** @param {ListedKey} key */
const keyRow = ({ Name, Role, Containers, Tables, Created }) => [
  h("th", { scope: "row" }, Name, Name === identity.Name && h("small", {}, "this tab's")),
  cell(Role),
  cell((Tables.length ? Tables : Containers).join(", ") || "everything"),
  cell(moment(Date.parse(Created))),
  numberCell(revokeButton(Name)),
];

/** @param {AbortSignal} signal */
export async function keysView(signal) {
  /** @type {ListedKey[]} */
  const keys = (await call("ListKeys", [], {}, signal)).Keys;
  const create = buttonLink("New key", { path: [], view: "keys", form: "new-key" }, "primary");
  const purpose = identity.Open
    ? "This server lets in anyone on its machine. The first key, which must be an admin's, ends that."
    : "Give each program a key of its own, which opens only what it needs. The server's own key is not listed.";
  if (!keys.length)
    return sectionPage("Access keys", null, emptyState("No keys yet", purpose, create));
  const headings = ["Name", "Role", "Opens", "Created"].map((label) => heading(label));
  const table = grid("Keys", [...headings, cell()], keys.map(keyRow));
  table.classList.add("wrapped");
  return sectionPage("Access keys", create, h("p", { class: "muted" }, purpose), table);
}
