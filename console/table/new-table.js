// The drawer that creates a declared table.

import { call } from "../server/api.js";
import { identity } from "../server/identity.js";
import { listContainers } from "../server/listings.js";
import { h } from "../ui/dom.js";
import { choice, fieldGroup, guardForm, labelled, RowList, textInput } from "../ui/fields.js";
import { wordsFor } from "../ui/notices.js";
import { KEY_TYPES, SCHEMA_TYPES } from "../values/columns.js";
import { pathText } from "../values/format.js";

/** @import { Drawer } from "../ui/drawer.js" */
/** @import { Column } from "../values/types.js" */

/** @typedef {[HTMLInputElement, HTMLSelectElement]} ColumnControls */

/**
 * @param {string} label
 * @param {string[]} types
 * @returns {ColumnControls}
 */
const columnControls = (label, types) => [
  textInput({ "aria-label": `Name of ${label}`, placeholder: "Column name" }),
  choice({ "aria-label": `Type of ${label}` }, types),
];

/**
 * @param {ColumnControls[]} rows Those without a name are left out.
 * @returns {Column[]}
 */
const columnsIn = (rows) =>
  rows.flatMap(([name, type]) =>
    name.value.trim() ? { name: name.value.trim(), type: type.value } : [],
  );

/** @param {Drawer} drawer */
export async function loadNewTable(drawer) {
  drawer.title = "New table";
  const containers = await listContainers(drawer.signal);
  const [here = identity.Tables[0]?.split("/")[0] ?? "bigdata", ...inside] = drawer.route.path;
  const hint = identity.Tables.length
    ? `This key is for ${identity.Tables.join(", ")}.`
    : "Such as orders, or shop/orders.";
  const container = choice({ required: true }, containers, here);
  const name = textInput({ required: true, pattern: ".*[^\\/\\s]\\s*", autofocus: true });
  name.value = inside.map((directory) => `${directory}/`).join("");
  const key = columnControls("the key", KEY_TYPES);
  const sortingKey = columnControls("the sorting key", KEY_TYPES);
  const partitions = new RowList("partition column", (it) =>
    columnControls(it, [...KEY_TYPES, "boolean"]),
  );
  const others = new RowList("column", (label) => columnControls(label, SCHEMA_TYPES));
  key[0].required = true;

  /** @param {HTMLFormElement} form */
  const create = (form) => {
    if (!form.reportValidity()) return;
    const path = [container.value, ...name.value.trim().split("/").filter(Boolean)];
    // A browser would resolve these, and so create another table than the one that is named.
    if (path.some((it) => it === "." || it === ".."))
      return drawer.complain("A name cannot be . or ..");
    const [[Key], [SortingKey]] = [columnsIn([key]), columnsIn([sortingKey])];
    const PartitionBy = columnsIn(partitions.rows);
    const fields = columnsIn([key, sortingKey, ...partitions.rows, ...others.rows]);
    const Schema = { fields, key: Key?.name, sortingKey: SortingKey?.name };
    const text = pathText(path);
    const words = wordsFor("create", text);
    const work = () => call("CreateTable", path, { Key, SortingKey, PartitionBy, Schema });
    drawer.write(words, work, { next: { path } });
  };

  const row = (/** @type {ColumnControls} */ controls) => h("div", { class: "row" }, ...controls);
  const fields = [
    h("div", { class: "columns" }, labelled("Container", container), labelled("Name", name, hint)),
    fieldGroup(
      "Key",
      "Items that share it form a row group: they lie together, and change in one transaction.",
      row(key),
    ),
    fieldGroup(
      "Sorting key",
      "Optional. It tells a row group's items apart, and orders them.",
      row(sortingKey),
    ),
    fieldGroup(
      "Other columns",
      "Optional. Items may have any other attributes too.",
      others.element,
    ),
    fieldGroup(
      "Partitions",
      "Optional. Each value gets a directory, which a query can skip.",
      partitions.element,
    ),
  ];
  guardForm(drawer, drawer.fillForm(fields, "Create", create));
}
