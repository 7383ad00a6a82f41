// What an empty store shows: how to load examples/data/accounts.csv.

import { shellWord } from "../code/quoting.js";
import { accessKey, call, request } from "../server/api.js";
import { canWrite, identity } from "../server/identity.js";
import { h } from "../ui/dom.js";
import { shownDrawer } from "../ui/drawer.js";
import { copyText, wordsFor, writeButton } from "../ui/notices.js";
import { refresh } from "../ui/route.js";
import { button, buttonLink } from "../ui/widgets.js";

/** @import { Path } from "../values/types.js" */

/** @type {Record<string, string>} The sample's columns that are not strings. */
const COLUMN_TYPES = { balance: "long", rate: "double", opened: "date", active: "boolean" };

/**
 * Writes what `sheaf import` would. The file has no quotes and no empty cells.
 * @param {Path} table
 */
async function loadSample(table) {
  const text = await (await request("accounts.csv")).text();
  const [names, ...rows] = text
    .trim()
    .split("\n")
    .map((line) => line.split(","));
  const fields = names.map((name, index) => ({
    name,
    type: COLUMN_TYPES[name] ?? "string",
    nullable: index > 1,
  }));
  await call("CreateTable", table, {
    Key: { name: "owner", type: "string" },
    SortingKey: { name: "account", type: "string" },
  });
  await call("WriteRows", table, {
    Schema: { fields, key: "owner", sortingKey: "account" },
    Mode: "create",
    Rows: rows.map((row) =>
      row.map((cell, index) =>
        /^(string|date)$/.test(fields[index].type) ? cell : JSON.parse(cell),
      ),
    ),
  });
}

/** @param {string[]} containers Those that the key opens. */
export function sampleOffer(containers) {
  const container = containers.includes("bigdata") ? "bigdata" : containers[0];
  const table = [container ?? "bigdata", "accounts"];
  const commands = [
    `export V3IO_API=${shellWord(location.origin)}`,
    accessKey.get() && "export V3IO_ACCESS_KEY=YOUR_KEY",
    !container && "sheaf container create bigdata",
    'curl -O "$V3IO_API/_/accounts.csv"',
    `sheaf import accounts.csv ${table.join("/")} --key owner --sorting-key account`,
  ];
  const code = h("pre", {}, commands.filter(Boolean).join("\n"));
  const words = wordsFor("load", "the sample");
  const load = writeButton("Load the sample", { class: "primary" }, words, async () => {
    if (!container) await call("CreateContainer", ["bigdata"], {});
    await loadSample(table);
    if (load.isConnected && !shownDrawer()) refresh({ path: table });
  });
  const title = h(
    "h1",
    {},
    identity.Open ? "This store is empty" : "This key's containers are empty",
  );
  if (!canWrite())
    return h("section", { class: "panel welcome" }, title, "It can read, but not load anything.");
  return h(
    "section",
    { class: "panel welcome" },
    title,
    h("p", {}, "Start with a small table of bank accounts, with a row group for each owner."),
    h("div", { class: "buttons" }, load, buttonLink("New table", { path: [], form: "new-table" })),
    h("h2", {}, "Or from a terminal"),
    h("p", { class: "muted" }, "The same command imports your own CSV, TSV or JSON Lines."),
    code,
    button("Copy the commands", { click: () => copyText(code) }),
  );
}
