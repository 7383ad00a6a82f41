// The filter's box, its mistakes, and copying it as code.

import { fill, h } from "./dom.js";
import { refresh } from "./route.js";
import { asCurl, asPython } from "./snippets.js";
import { button, copyText } from "./widgets.js";

/** @import { Route } from "./route.js" */
/** @typedef {{start: number, end: number, advice: string}} Mistake */

/**
 * Where the server's message places a mistake in `filter`. It counts in bytes of UTF-8.
 * @param {string} filter
 * @param {string} message
 * @returns {Mistake | undefined}
 */
export function findMistake(filter, message) {
  const [, offset, advice] = /at byte (\d+), (.*)/s.exec(message) ?? [];
  if (!offset) return undefined;
  const before = new TextEncoder().encode(filter).subarray(0, Number(offset));
  const start = new TextDecoder("utf-8", { ignoreBOM: true }).decode(before).length;
  const token = /^([\p{L}\p{N}_]+|[^\s\p{L}\p{N}_]+|)/u.exec(filter.slice(start))?.[0] ?? "";
  return { start, end: start + token.length, advice: `At ${advice}`.replace("At near", "Near") };
}

/**
 * @param {string} filter
 * @param {Mistake} mistake
 */
function mistakeNote(filter, { start, end, advice }) {
  const place = h("mark", {}, filter.slice(start, end) || " ");
  const text = h("code", {}, filter.slice(0, start), place, filter.slice(end));
  return h("div", { id: "mistake", class: "note bad", role: "alert" }, text, advice);
}

/**
 * @param {Route} route
 * @param {string} example
 * @param {Mistake} [mistake]
 */
export function filterForm({ path, filter = "" }, example, mistake) {
  /** @param {KeyboardEvent} event */
  const keydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  };
  const box = h("textarea", {
    id: "filter",
    rows: 1,
    spellcheck: "false",
    autocapitalize: "off",
    placeholder: `Filter, such as  ${example}`,
    "aria-label": "Filter",
    "aria-keyshortcuts": "/",
    "aria-invalid": String(Boolean(mistake)),
    "aria-describedby": mistake && "mistake",
    keydown,
  });
  box.value = filter;
  box.setSelectionRange(mistake?.start ?? filter.length, mistake?.start ?? filter.length);

  const snippet = h("div", { class: "snippet" });
  /**
   * @param {string} language
   * @param {typeof asCurl} write
   */
  const copier = (language, write) => {
    const click = () => {
      const code = h("pre", {}, write(path, box.value));
      const hide = () => {
        opener.focus();
        fill(snippet);
      };
      fill(snippet, code, button("Hide", { class: "quiet", click: hide }));
      copyText(code);
    };
    const opener = button(`Copy as ${language}`, { click });
    return opener;
  };

  /** @param {SubmitEvent} event */
  const submit = (event) => {
    event.preventDefault();
    refresh({ path, view: "items", filter: box.value.trim() && box.value });
  };
  const run = h("button", { id: "run", class: "primary" }, "Run");
  const buttons = [run, copier("curl", asCurl), copier("Python", asPython)];
  const form = h("form", { class: "filter", submit }, box, ...buttons);
  return [form, mistake && mistakeNote(filter, mistake), snippet];
}
