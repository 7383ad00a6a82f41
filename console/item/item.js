// The drawer of one item or file.

import { sampleOf } from "../query/query.js";
import { CONDITION_FALSE, isRefusal, Refusal } from "../server/api.js";
import { canWrite } from "../server/identity.js";
import { createItem, StoredItem } from "../server/stored-item.js";
import { shapeOf, tableOf } from "../server/tables.js";
import { h } from "../ui/dom.js";
import { wordsFor } from "../ui/notices.js";
import { button, figures } from "../ui/widgets.js";
import { habitsOf } from "../values/columns.js";
import { moment, oneLine } from "../values/format.js";
import { bodySection } from "./body.js";
import { Editor } from "./editor.js";

/** @import { Child } from "../ui/dom.js" */
/** @import { Drawer } from "../ui/drawer.js" */
/** @import { Habit } from "../values/columns.js" */
/** @import { Shape } from "../values/types.js" */

/** @param {StoredItem} item */
function times(item) {
  const at = (/** @type {string} */ name) => moment(item.system(name) * 1000);
  return figures({
    Modified: at("__mtime_secs"),
    Created: at("__ctime_secs"),
    ...(item.system("__expires_secs") ? { Expires: at("__expires_secs") } : {}),
  });
}

/**
 * Puts the schema's columns first. The keys and the partitions' attributes come from the item's
 * path, so those are fixed.
 * @param {StoredItem} item
 * @param {Shape} shape
 * @param {Map<string, Habit>} habits
 */
function editorOf({ directory, attributes }, { Schema, Key, SortingKey }, habits) {
  const ranks = new Map(Schema?.fields.map(({ name }, index) => [name, index]));
  const rank = (/** @type {string} */ name) => ranks.get(name) ?? ranks.size;
  const partitions = directory.slice(tableOf(directory).length).map((name) => name.split("=")[0]);
  const fixed = Key ? [Key.name, SortingKey?.name, ...partitions] : [];
  const editor = new Editor(habits);
  for (const [name, value] of [...attributes].sort(([a], [b]) => rank(a) - rank(b))) {
    editor.add(name, fixed.includes(name) ? "fixed" : "stored", value);
  }
  return editor;
}

/**
 * @param {Drawer} drawer
 * @param {StoredItem} item
 * @param {Editor} editor
 * @param {Child[]} fields
 */
function fillItemForm(drawer, item, editor, fields) {
  const name = oneLine(item.name, 60);
  const saving = wordsFor("save", name);

  const storeAgain = () => {
    const attributes = editor.read();
    if (!attributes) return;
    drawer.write(saving, () => createItem(item.committer, item.directory, item.name, attributes));
  };
  const reload = () =>
    drawer
      .reload(() => loadItem(drawer, editor))
      .catch((error) => {
        if (!isRefusal(error, 404)) return drawer.complain(error, reloader);
        drawer.complain(
          "The item has been deleted.",
          button("Store it again", { click: storeAgain }),
        );
      });
  const reloader = button("Reload, and keep my edits", { click: reload });
  /** @type {(error: unknown) => [string, Child] | undefined} */
  const explain = (error) => {
    if (!(error instanceof Refusal) || error.code !== CONDITION_FALSE) return undefined;
    const cause = item.committer.hasStrayWrite
      ? "The item has changed, perhaps by your earlier write that got no reply."
      : "Someone changed or deleted it after you opened it.";
    return [`${cause} Nothing was written.`, reloader];
  };

  const save = () => {
    const attributes = editor.read();
    if (!attributes) return;
    if (editor.isChanged) drawer.write(saving, () => item.save(attributes), { explain });
    else drawer.close();
  };
  const remove = () => {
    if (!confirm(`Delete ${name}? This cannot be undone.`)) return;
    const words = wordsFor("delete", name);
    drawer.write(words, () => item.delete(), { explain });
  };
  drawer.question = () => (editor.isChanged ? `Discard your changes to ${name}?` : "");
  drawer.fillForm(fields, "Save", save, button("Delete", { class: "danger", click: remove }));
}

/**
 * @param {Drawer} drawer
 * @param {Editor} [earlier] Whose edits are repeated on the item as it is now.
 */
export async function loadItem(drawer, earlier) {
  const { route, signal } = drawer;
  const directory = [...route.path, ...(route.item ?? "").split("/").filter(Boolean)];
  const name = directory.pop() ?? "";
  drawer.title = oneLine(route.item ?? "");
  const [item, shape, sample] = await Promise.all([
    StoredItem.read(directory, name, signal),
    shapeOf(directory, signal),
    canWrite() ? sampleOf(directory, signal) : [],
  ]);
  const size = item.system("__size");
  const body = size > 0 && (await bodySection([...directory, name], size, signal));
  const editor = editorOf(item, shape, habitsOf(shape, sample));
  if (earlier) editor.takeEdits(earlier);
  const fields = [times(item), body, h("section", {}, h("h3", {}, "Attributes"), editor.element)];
  if (canWrite()) return fillItemForm(drawer, item, editor, fields);
  const why = h("p", { class: "muted" }, "This key can read, but not change anything.");
  drawer.fill(h("div", { class: "content" }, ...fields, why));
}
