// The fields of forms.

import { oneLine } from "../values/format.js";
import { h } from "./dom.js";
import { button } from "./widgets.js";

/** @import { Attributes, Child } from "./dom.js" */
/** @import { Drawer } from "./drawer.js" */

let fieldCount = 0;

/** @param {Attributes} attributes */
export const textInput = (attributes = {}) =>
  h("input", { spellcheck: "false", autocapitalize: "off", autocomplete: "off", ...attributes });

/**
 * @param {Attributes} attributes
 * @param {(string | [string, string])[]} options Each is a value, or a value and its label.
 * @param {string} [chosen]
 */
export function choice(attributes, options, chosen) {
  const elements = options.map((option) => {
    const [value, label] = typeof option === "string" ? [option, oneLine(option)] : option;
    return h("option", { value, selected: value === chosen }, label);
  });
  return h("select", attributes, ...elements);
}

/**
 * @param {string} label
 * @param {HTMLElement} control
 * @param {string} [hint]
 */
export function labelled(label, control, hint) {
  control.id ||= `field-${++fieldCount}`;
  const about = hint && h("small", { id: `${control.id}-hint` }, hint);
  if (about) control.setAttribute("aria-describedby", about.id);
  return h("div", { class: "field" }, h("label", { for: control.id }, label), control, about);
}

/**
 * @param {string} legend
 * @param {string} hint
 * @param {Child[]} children
 */
export const fieldGroup = (legend, hint, ...children) =>
  h("fieldset", {}, h("legend", {}, legend), hint && h("small", {}, hint), ...children);

/**
 * @param {HTMLInputElement} box A checkbox or a radio button.
 * @param {string} label
 * @param {string} [hint]
 */
export const ticked = (box, label, hint) =>
  h("label", { class: "tick" }, box, h("span", {}, label, hint && h("small", {}, ` ${hint}`)));

/**
 * Texts that an input offers, by naming this element's id as its `list`.
 * @param {Iterable<string>} texts
 */
export const suggestions = (texts) =>
  h(
    "datalist",
    { id: `field-${++fieldCount}` },
    ...[...texts].map((value) => h("option", { value })),
  );

/**
 * A list to which the user adds rows of controls.
 * @template {HTMLElement[]} Controls
 */
export class RowList {
  /** @type {Controls[]} */
  rows = [];
  #list = h("ul", { class: "rows" });
  #noun;
  #make;

  /**
   * @param {string} noun What a row is.
   * @param {(label: string) => Controls} make
   */
  constructor(noun, make) {
    this.#noun = noun;
    this.#make = make;
    this.adder = button(`Add a ${noun}`, { class: "small", click: () => this.add()[0].focus() });
    this.element = h("div", {}, this.#list, this.adder);
  }

  add() {
    const label = `${this.#noun} ${this.rows.length + 1}`;
    const controls = this.#make(label);
    const click = () => {
      this.adder.focus();
      this.rows = this.rows.filter((row) => row !== controls);
      row.remove();
    };
    const remove = button("×", { class: "quiet", "aria-label": `Remove ${label}`, click });
    const row = h("li", { class: "row" }, ...controls, remove);
    this.rows.push(controls);
    this.#list.append(row);
    return controls;
  }
}

/**
 * Has the drawer ask before it discards the form, once something is typed.
 * @param {Drawer} drawer
 * @param {HTMLFormElement} form
 */
export function guardForm(drawer, form) {
  const input = () => {
    drawer.question = () => "Discard what you have entered?";
  };
  form.addEventListener("input", input);
}
