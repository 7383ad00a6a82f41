// One attribute in the editor. It says so wherever saving would change a type or a digit.

import { h } from "../ui/dom.js";
import { choice, textInput } from "../ui/fields.js";
import { button, messageOf, wrappable } from "../ui/widgets.js";
import { doubleKeeps, expect, isDate } from "../values/scalars.js";
import { parseValue, TYPES, textOf, typeOf } from "../values/values.js";

/** @import { Habit } from "../values/columns.js" */
/** @import { Value } from "../values/types.js" */
/** @import { Type } from "../values/values.js" */

/**
 * How a row came to be:
 * - stored: the item has it.
 * - fixed: the same, but it places the item, and cannot change.
 * - key: it will place a new item, and needs a value of its column's type.
 * - offered: a column for a new item, which is left out while it is blank.
 * - added: by the user, who names it.
 * @typedef {"stored" | "fixed" | "key" | "offered" | "added"} Origin
 */

/** @type {Partial<Record<Type, string>>} */
const EXAMPLES = {
  bool: "true or false",
  timestamp: "such as 2024-05-06T07:08:09Z",
  date: "such as 2024-05-06",
  blob: "in base64",
  list: 'such as ["a", 2]',
  map: 'such as {"city": "Oslo"}',
  set: 'such as ["a", "b"]',
  "int array": "such as [1, 2]",
  "double array": "such as [1, 2.5]",
  "float array": "such as [1, 2.5]",
};

/** @param {Type} type */
const storedAs = (type) => (type === "JSON string" || type === "date" ? "string" : type);

export class AttributeRow {
  #note = h("small", { class: "remark" });
  #habits;
  #before;
  #hasChosenType = false;
  /** What another writer stored while this row was being edited. */
  rival = "";

  /**
   * @param {string} name
   * @param {Origin} origin
   * @param {Value | undefined} stored
   * @param {Map<string, Habit>} habits
   * @param {() => void} remove
   */
  constructor(name, origin, stored, habits, remove) {
    const label = origin === "added" ? "the new attribute" : name;
    const usual = habits.get(name)?.type ?? "string";
    const isDateText = usual === "date" && stored && "S" in stored && isDate(stored.S);
    this.origin = origin;
    this.stored = stored;
    this.#habits = habits;
    this.#before = {
      type: stored && !isDateText ? typeOf(stored) : usual,
      text: stored ? textOf(stored) : "",
    };
    const isPlacing = origin === "fixed" || origin === "key";

    this.nameBox = textInput({
      "aria-label": `Name of ${label}`,
      value: name,
      placeholder: "Name",
    });
    const typeAttributes = { "aria-label": `Type of ${label}`, disabled: isPlacing };
    this.typeBox = choice(typeAttributes, TYPES, this.#before.type);
    this.textBox = h("textarea", {
      "aria-label": `Value of ${label}`,
      spellcheck: "false",
      rows: 1,
      readonly: origin === "fixed",
    });
    this.textBox.value = this.#before.text;

    const keyMark = { class: "muted", title: "It places the item, so it cannot change later." };
    const removal = { class: "quiet", "aria-label": `Remove ${label}`, click: remove };
    const end = isPlacing
      ? h("small", keyMark, "key")
      : origin !== "offered" && button("×", removal);
    const isDocument = stored && !("S" in stored) && this.#before.text.includes("\n");
    const title =
      origin === "added" ? this.nameBox : h("bdi", { class: "name" }, ...wrappable(name));
    this.element = h(
      "li",
      { class: isDocument && "document" },
      title,
      this.typeBox,
      this.textBox,
      end,
      this.#note,
    );
    this.element.addEventListener("input", ({ target }) => {
      this.#hasChosenType ||= target === this.typeBox;
      if (target === this.nameBox && !this.#hasChosenType) {
        this.typeBox.value = habits.get(this.name)?.type ?? "string";
      }
      this.review();
      this.#note.scrollIntoView({ block: "nearest" });
    });
    this.review();
  }

  get name() {
    return this.nameBox.value;
  }

  get type() {
    return /** @type {Type} */ (this.typeBox.value);
  }

  get isChanged() {
    if (this.origin === "added") return Boolean(this.name || this.textBox.value);
    return this.type !== this.#before.type || this.textBox.value !== this.#before.text;
  }

  /** Whether the item would lack this attribute. */
  get isBlank() {
    if (this.origin === "added") return !this.isChanged;
    return this.origin === "offered" && !this.textBox.value && this.type !== "null";
  }

  /** @param {AttributeRow} other Whose edit this row takes over. */
  copy(other) {
    this.#hasChosenType = true;
    this.typeBox.value = other.type;
    this.textBox.value = other.textBox.value;
    this.review();
  }

  /** What the user should know before saving. */
  #caution() {
    const [type, text, habit] = [this.type, this.textBox.value.trim(), this.#habits.get(this.name)];
    if (!this.isChanged || this.isBlank) return "";
    const isUsual =
      type === habit?.type || (habit?.type !== "date" && storedAs(type) === habit?.type);
    if (habit && habit.source !== "none" && !isUsual && type !== "null") {
      const others =
        habit.source === "schema" ? "This column's type is" : "Other items have the type";
      return `${others} ${habit.type}. As ${type}, filters and typed readers may miss or refuse it.`;
    }
    if (this.stored && storedAs(type) !== storedAs(this.#before.type)) {
      return `This changes its type from ${this.#before.type} to ${type}.`;
    }
    if (type === "double" && Number.isFinite(Number(text)) && text && !doubleKeeps(text)) {
      return `A double keeps this as ${Number(text)}. A decimal keeps every digit.`;
    }
    const looksTyped = /^(-?[\d.]+|true|false|[[{].*[\]}])$/s.test(text);
    const isGuess = type === "string" && !this.stored && !habit && !this.#hasChosenType;
    return isGuess && looksTyped
      ? "This is stored as text. Choose another type if it is not text."
      : "";
  }

  /** @param {string} [mistake] Why it cannot be saved. */
  review(mistake, box = /** @type {HTMLElement} */ (this.textBox)) {
    this.textBox.disabled = this.type === "null";
    this.textBox.placeholder = EXAMPLES[this.type] ?? "";
    for (const field of [this.nameBox, this.textBox]) {
      field.ariaInvalid = mistake && field === box ? "true" : null;
    }
    this.#note.className = `remark ${mistake ? "bad" : "warn"}`;
    this.#note.role = mistake ? "alert" : "status";
    this.#note.textContent = mistake ?? `${this.rival} ${this.#caution()}`.trim();
    this.#note.hidden = !this.#note.textContent;
  }

  /** Undefined, with the reason under the row, if the text is no value of the type. */
  read() {
    if (this.stored && !this.isChanged) return this.stored;
    try {
      expect(this.origin !== "key" || this.textBox.value, "a value, since it places the item");
      return parseValue(this.type, this.textBox.value);
    } catch (error) {
      this.review(messageOf(error));
      return undefined;
    }
  }
}
