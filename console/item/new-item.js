// The drawer that creates an item.

import { sampleOf } from "../query/query.js";
import { ALREADY_EXISTS, call, Refusal } from "../server/api.js";
import { Committer } from "../server/committer.js";
import { createItem } from "../server/stored-item.js";
import { shapeOf, tableOf } from "../server/tables.js";
import { h } from "../ui/dom.js";
import { labelled, textInput } from "../ui/fields.js";
import { wordsFor } from "../ui/notices.js";
import { asInSchema, habitsOf, typeOfColumn } from "../values/columns.js";
import { oneLine } from "../values/format.js";
import { Editor } from "./editor.js";

/** @import { Drawer } from "../ui/drawer.js" */
/** @import { Column, Item, Value } from "../values/types.js" */

const MOST_OFFERED = 60;

/** @param {Drawer} drawer */
export async function loadNewItem(drawer) {
  const { path } = drawer.route;
  drawer.title = `New item in ${oneLine(path[path.length - 1])}`;
  const [shape, sample] = await Promise.all([
    shapeOf(path, drawer.signal),
    sampleOf(path, drawer.signal),
  ]);
  const keys = [shape.Key, shape.SortingKey].flatMap((column) => column ?? []);
  const placing = [...keys, ...shape.PartitionBy].map((column) => asInSchema(shape, column));
  const habits = habitsOf(shape, sample);
  // Without a schema, a partition column's type is only the server's guess.
  for (const column of placing.filter(({ name }) => shape.Key || !habits.has(name))) {
    habits.set(column.name, { type: typeOfColumn(column) ?? "string", source: "schema" });
  }

  const editor = new Editor(habits);
  const placed = new Set(placing.map(({ name }) => name));
  const [first] = [...placed].map((name) => editor.add(name, "key"));
  // The directory gives the values of the partitions that the path is in.
  for (const name of path.slice(tableOf(path).length)) placed.add(name.split("=")[0]);
  const others = [...habits.keys()].filter((name) => !placed.has(name));
  for (const name of others.slice(0, MOST_OFFERED)) editor.add(name, "offered");
  const nameBox = textInput({ required: true });
  (shape.Key ? first.textBox : nameBox).autofocus = true;

  const committer = new Committer();
  /** @param {Item} attributes */
  const store = async (attributes) => {
    /** @type {(columns: Column[]) => Value[]} */
    const valuesOf = (columns) => columns.flatMap(({ name }) => attributes.get(name) ?? []);
    const Partition = valuesOf(shape.PartitionBy);
    const inside = Partition.length
      ? (await call("DescribeTable", path, { Partition })).PartitionPath.split("/")
      : [];
    const key = shape.Key ? valuesOf(keys) : nameBox.value;
    await createItem(committer, [...path, ...inside], key, attributes);
  };
  /** @type {(error: unknown) => [string] | undefined} */
  const explain = (error) => {
    if (!(error instanceof Refusal) || error.code !== ALREADY_EXISTS) return undefined;
    const doubt = committer.hasStrayWrite ? ", perhaps from your write that got no reply" : "";
    return [`An item with that ${shape.Key ? "key" : "name"} exists${doubt}. Nothing was written.`];
  };
  /** @param {HTMLFormElement} form */
  const create = (form) => {
    const attributes = form.reportValidity() && editor.read();
    if (!attributes) return;
    const name = oneLine(shape.Key ? first.textBox.value : nameBox.value, 60);
    const words = wordsFor("create", name);
    drawer.write(words, () => store(attributes), { explain });
  };

  const nameHint = "Items whose names agree up to the first period share a row group.";
  const blanks = others.length > 0 && h("small", {}, "A column that you leave blank is left out.");
  const attributes = h("section", {}, h("h3", {}, "Attributes"), blanks, editor.element);
  drawer.question = () => (editor.isChanged || nameBox.value ? "Discard the new item?" : "");
  drawer.fillForm(
    [!shape.Key && labelled("Name", nameBox, nameHint), attributes],
    "Create",
    create,
  );
}
