// The form of an item's attributes.

import { canWrite } from "../server/identity.js";
import { fill, h } from "../ui/dom.js";
import { suggestions } from "../ui/fields.js";
import { button } from "../ui/widgets.js";
import { isSameValue, summary } from "../values/values.js";
import { AttributeRow } from "./attribute-row.js";

/** @import { Habit } from "../values/columns.js" */
/** @import { Item, Value } from "../values/types.js" */
/** @import { Origin } from "./attribute-row.js" */

export class Editor {
  /** @type {Set<AttributeRow>} */
  #rows = new Set();
  /** @type {Item} The stored attributes that the user has removed. */
  #removed = new Map();
  #list = h("ul", { class: "attributes" });
  #adder = button("Add an attribute", { click: () => this.add("", "added").nameBox.focus() });
  #names = suggestions([]);
  #habits;

  /** @param {Map<string, Habit>} habits */
  constructor(habits) {
    this.#habits = habits;
    this.element = h("div", {}, this.#list, this.#names, canWrite() && this.#adder);
  }

  /**
   * @param {string} name
   * @param {Origin} origin
   * @param {Value} [stored]
   */
  add(name, origin, stored) {
    const row = new AttributeRow(name, origin, stored, this.#habits, () => {
      this.#adder.focus();
      this.#remove(row);
    });
    if (origin === "added") {
      const taken = new Set([...this.#rows].map(({ name }) => name));
      const free = [...this.#habits.keys()].filter((name) => !taken.has(name));
      fill(this.#names, ...suggestions(free).children);
      row.nameBox.setAttribute("list", this.#names.id);
    }
    if (!canWrite()) {
      row.textBox.readOnly = row.typeBox.disabled = true;
      row.element.querySelector("button")?.remove();
    }
    this.#rows.add(row);
    this.#list.append(row.element);
    return row;
  }

  /** @param {AttributeRow} row */
  #remove(row) {
    if (row.stored) this.#removed.set(row.name, row.stored);
    this.#rows.delete(row);
    row.element.remove();
  }

  get isChanged() {
    return this.#removed.size > 0 || [...this.#rows].some((row) => row.isChanged);
  }

  /**
   * Repeats here the edits that were made to an earlier version of the item.
   * @param {Editor} earlier
   */
  takeEdits(earlier) {
    const rows = new Map([...this.#rows].map((row) => [row.name, row]));
    const edited = [...earlier.#rows].filter((row) => row.isChanged);
    for (const old of edited) {
      const row = rows.get(old.name) ?? this.add(old.name, "added");
      rows.delete(old.name);
      if (!isSameValue(row.stored, old.stored)) {
        row.rival = row.stored
          ? `It is now stored as ${summary(row.stored)}.`
          : "It has since been removed.";
      }
      row.copy(old);
    }
    for (const [name, removed] of earlier.#removed) {
      const row = rows.get(name);
      if (!row) continue;
      row.rival =
        "You removed this, but it has changed since. Remove it again if you still want to.";
      if (isSameValue(row.stored, removed)) this.#remove(row);
      else row.review();
    }
  }

  /** The attributes as they stand, or null after marking those that are wrong. */
  read() {
    /** @type {Item} */
    const attributes = new Map();
    const names = new Set();
    for (const row of this.#rows) {
      row.review();
      if (row.isBlank) continue;
      const mistake = !row.name ? "Give it a name." : names.has(row.name) && "That name is taken.";
      names.add(row.name);
      if (mistake) row.review(mistake, row.nameBox);
      const value = !mistake && row.read();
      if (value) attributes.set(row.name, value);
    }
    const wrong = /** @type {HTMLElement | null} */ (this.#list.querySelector("[aria-invalid]"));
    wrong?.focus();
    return wrong ? null : attributes;
  }
}
