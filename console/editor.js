// The form of an item's attributes.

import { h } from "./dom.js";
import { parseValue, TYPES, textOf, typeOf } from "./values.js";
import { button } from "./widgets.js";

/** @import { Item, Value } from "./api.js" */
/** @import { Type } from "./values.js" */

class AttributeRow {
  /**
   * @param {string} name
   * @param {Value | undefined} stored Undefined for a new attribute.
   * @param {boolean} isFixed
   * @param {() => void} remove
   */
  constructor(name, stored, isFixed, remove) {
    const label = stored ? name : "the new attribute";
    /** @type {(what: string) => import("./dom.js").Attributes} */
    const field = (what) => ({ "aria-label": `${what} of ${label}`, spellcheck: "false" });
    this.stored = stored;
    this.before = stored && { type: typeOf(stored), text: textOf(stored) };
    this.name = h("input", { ...field("Name"), readonly: Boolean(stored), required: true });
    this.type = h(
      "select",
      { ...field("Type"), disabled: isFixed },
      ...TYPES.map((t) => new Option(t)),
    );
    this.text = h("textarea", { ...field("Value"), rows: 1, readonly: isFixed });
    this.name.value = name;
    if (stored) this.name.tabIndex = -1;
    this.type.value = this.before?.type ?? "string";
    this.text.value = this.before?.text ?? "";
    const lockNull = () => {
      this.text.disabled = this.type.value === "null";
    };
    lockNull();
    this.type.addEventListener("change", lockNull);
    const end = isFixed
      ? h("small", { class: "muted", title: "It places the item, so it is fixed." }, "key")
      : button("×", { class: "quiet", "aria-label": `Remove ${label}`, click: remove });
    this.element = h("li", {}, this.name, this.type, this.text, end);
    this.element.addEventListener("input", () => this.text.setCustomValidity(""));
  }

  get isChanged() {
    return this.type.value !== this.before?.type || this.text.value !== this.before.text;
  }

  /** Undefined, with the reason on the field, if the text is no value of the type. */
  read() {
    if (!this.isChanged) return this.stored;
    try {
      return parseValue(/** @type {Type} */ (this.type.value), this.text.value);
    } catch (error) {
      this.text.setCustomValidity(/** @type {Error} */ (error).message);
      return undefined;
    }
  }
}

export class Editor {
  /** @type {Set<AttributeRow>} */
  #rows = new Set();
  #list = h("ul", { class: "attributes" });
  #adder = button("Add an attribute", { click: () => this.#add("").name.focus() });
  #stored;

  /**
   * @param {Item} attributes
   * @param {string[]} fixed The names of those that may not change.
   */
  constructor(attributes, fixed) {
    this.#stored = attributes;
    for (const [name, value] of attributes) this.#add(name, value, fixed.includes(name));
    this.element = h("div", {}, this.#list, this.#adder);
    this.element.addEventListener("input", () => {
      for (const row of this.#rows) row.name.setCustomValidity("");
    });
  }

  /**
   * @param {string} name
   * @param {Value} [value]
   */
  #add(name, value, isFixed = false) {
    const row = new AttributeRow(name, value, isFixed, () => {
      this.#adder.focus();
      this.#rows.delete(row);
      row.element.remove();
      this.#list.dispatchEvent(new Event("input", { bubbles: true }));
    });
    this.#rows.add(row);
    this.#list.append(row.element);
    return row;
  }

  get isChanged() {
    return this.#rows.size !== this.#stored.size || [...this.#rows].some((row) => row.isChanged);
  }

  /** The attributes as they stand. Those that are wrong are left out, and marked invalid. */
  read() {
    /** @type {Item} */
    const attributes = new Map();
    for (const row of this.#rows) {
      const value = row.read();
      if (attributes.has(row.name.value)) row.name.setCustomValidity("That name is taken.");
      else if (value) attributes.set(row.name.value, value);
    }
    return attributes;
  }
}
