// The drawer that opens one item or file over the page.

import { CONDITION_FALSE, Refusal } from "./api.js";
import { bodySection } from "./body.js";
import { fill, h } from "./dom.js";
import { Editor } from "./editor.js";
import { moment, oneLine } from "./format.js";
import { inheritedShape, isPartition } from "./partitions.js";
import { go, refresh } from "./route.js";
import { StoredItem } from "./stored-item.js";
import { announce, button, figures, problem, problemAt } from "./widgets.js";

/** @import { Shape } from "./api.js" */
/** @import { Route } from "./route.js" */

let closing = new AbortController();

export function closeItem() {
  closing.abort();
}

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
 */
function editorOf({ path, attributes }, { Schema, Key, SortingKey }) {
  if (!Key) return new Editor(attributes, []);
  const ranks = new Map(Schema?.fields.map(({ name }, index) => [name, index]));
  const rank = (/** @type {string} */ name) => ranks.get(name) ?? ranks.size;
  const partitions = path
    .slice(0, -1)
    .filter(isPartition)
    .map((name) => name.split("=")[0]);
  const fixed = [Key.name, SortingKey?.name ?? "", ...partitions];
  return new Editor(new Map([...attributes].sort(([a], [b]) => rank(a) - rank(b))), fixed);
}

/**
 * @param {StoredItem} item
 * @param {Editor} editor
 * @param {HTMLElement | null} body
 * @param {Route} page Where to go after a change.
 */
function itemForm(item, editor, body, page) {
  const outcome = h("div");
  let isWriting = false;
  /**
   * @param {() => Promise<unknown>} change
   * @param {string} done
   */
  const write = async (change, done) => {
    if (isWriting) return;
    isWriting = true;
    try {
      await change();
      announce(done);
      refresh(page);
    } catch (error) {
      const isStale = error instanceof Refusal && error.code === CONDITION_FALSE;
      const stale =
        "Someone changed or deleted this item after you opened it. Nothing was written.";
      const reload = isStale && button("Reload the item", { click: () => refresh() });
      fill(outcome, problem(isStale ? stale : error), reload);
      isWriting = false;
    }
  };

  const name = oneLine(item.path[item.path.length - 1]);
  /** @param {SubmitEvent} event */
  const submit = (event) => {
    event.preventDefault();
    const attributes = editor.read();
    if (!form.reportValidity()) return;
    if (editor.isChanged) write(() => item.save(attributes), `Saved ${name}`);
    else go(page);
  };
  /** @param {KeyboardEvent} event */
  const keydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  };
  const remove = () => {
    if (!confirm(`Delete ${name}? This cannot be undone.`)) return;
    write(() => item.delete(), `Deleted ${name}`);
  };
  const attributes = h("section", {}, h("h3", {}, "Attributes"), editor.element);
  const buttons = h(
    "div",
    { class: "bar" },
    h("button", { class: "primary", "aria-keyshortcuts": "Control+Enter" }, "Save"),
    button("Delete", { class: "danger", click: remove }),
  );
  const content = h("div", { class: "content" }, times(item), body, attributes);
  const form = h("form", { submit, keydown }, content, h("footer", {}, outcome, buttons));
  return form;
}

/** @param {Route} route */
export async function openItem(route) {
  closeItem();
  closing = new AbortController();
  const { signal } = closing;
  const path = [...route.path, ...(route.item ?? "").split("/").filter(Boolean)];
  const page = { ...route, item: undefined };

  /** @type {Editor | undefined} */
  let editor;
  let content;
  try {
    const [item, shape] = await Promise.all([
      StoredItem.read(path, signal),
      inheritedShape(path.slice(0, -1), signal),
    ]);
    const size = item.system("__size");
    editor = editorOf(item, shape);
    content = itemForm(item, editor, size ? await bodySection(path, size, signal) : null, page);
  } catch (error) {
    content = h("div", { class: "content" }, problemAt(error, path));
  }
  if (signal.aborted) return;

  /** @param {Event} event */
  const leave = (event) => {
    event.preventDefault();
    if (!editor?.isChanged || confirm("Discard your changes?")) go(page);
  };
  /** @param {KeyboardEvent} event */
  const keydown = (event) => event.key === "Escape" && leave(event);
  /** @param {MouseEvent} event Only the backdrop has the dialog itself as its target. */
  const mousedown = (event) => event.target === dialog && leave(event);
  const title = h("h2", { id: "item-title" }, oneLine(route.item ?? ""));
  const top = h("div", { class: "bar" }, title, button("Close", { class: "quiet", click: leave }));
  const attributes = { "aria-labelledby": "item-title", cancel: leave, keydown, mousedown };
  const dialog = h("dialog", attributes, top, content);
  signal.addEventListener("abort", () => {
    dialog.close();
    dialog.remove();
  });
  document.body.append(dialog);
  dialog.showModal();
}
