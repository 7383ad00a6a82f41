// The forms that choose a table's rows, and the mistakes in a filter.

import { isRefusal } from "../server/api.js";
import { h, part } from "../ui/dom.js";
import { textInput } from "../ui/fields.js";
import { go, refresh, withQuery } from "../ui/route.js";
import { button, messageOf, problem } from "../ui/widgets.js";
import { asInSchema, described } from "../values/columns.js";
import { oneLine } from "../values/format.js";
import { plain } from "../values/values.js";
import { adviceOn, literalFor } from "./advice.js";
import { spellName, spellValue } from "./expression.js";
import { parseKey } from "./query.js";

/** @import { Route } from "../ui/route.js" */
/** @import { Column, Item, Shape } from "../values/types.js" */
/** @import { Mistake } from "./advice.js" */

const MOST_NOTES = 3;
const CONTEXT = 50;
const QUOTED_OR_TIME =
  /'[^']*'|"[^"]*"|`[^`]*`|(\d{4}-\d\d-\d\d[T ]\d\d:[\d:.]+(?:Z|[+-]\d\d:\d\d)?)/g;

/**
 * Where the server's refusal places a mistake in `filter`. It counts in bytes of UTF-8.
 * @param {string} filter
 * @param {string} message
 * @returns {Mistake | undefined}
 */
export function findMistake(filter, message) {
  const [, offset, advice] = /at byte (\d+), (.*)/s.exec(message) ?? [];
  if (!offset) return undefined;
  const before = new TextEncoder().encode(filter).subarray(0, Number(offset));
  const start = new TextDecoder("utf-8", { ignoreBOM: true }).decode(before).length;
  for (const { 1: time, index } of filter.matchAll(QUOTED_OR_TIME)) {
    if (!time || start < index || start >= index + time.length) continue;
    const advice = "A filter spells a time as seconds:nanoseconds since 1970.";
    return { start: index, end: index + time.length, advice, fix: literalFor(time, "time") };
  }
  const token = /^([\p{L}\p{N}_]+|[^\s\p{L}\p{N}_]+|)/u.exec(filter.slice(start))?.[0] ?? "";
  return { start, end: start + token.length, advice: `At ${advice}`.replace("At near", "Near") };
}

/**
 * @param {Route} route
 * @param {Mistake} mistake
 * @param {"bad" | "warn"} tone Whether the filter was refused.
 */
function mistakeNote(route, { start, end, advice, fix }, tone) {
  const { filter = "" } = route;
  const [before, after] = [filter.slice(0, start), filter.slice(end)];
  const text = h(
    "code",
    {},
    before.length > CONTEXT ? `…${before.slice(-CONTEXT)}` : before,
    h("mark", {}, filter.slice(start, end) || " "),
    after.length > CONTEXT ? `${after.slice(0, CONTEXT)}…` : after,
  );
  const click = () => {
    part("filter").focus();
    go(withQuery(route, { filter: before + fix + after }));
  };
  const mend = fix && button(`Use ${oneLine(fix, 32)}`, { click });
  return h(
    "div",
    { class: `note mistake ${tone}`, role: "alert" },
    h("div", {}, text, advice),
    mend,
  );
}

/**
 * @param {Route} route
 * @param {Mistake[]} mistakes
 * @param {"bad" | "warn"} tone
 */
export const mistakeNotes = (route, mistakes, tone) =>
  mistakes.slice(0, MOST_NOTES).map((mistake) => mistakeNote(route, mistake, tone));

/**
 * The notes on a filter that has run. If it cannot be checked, its rows still stand.
 * @param {Route} route
 * @param {Shape} shape
 * @param {Item[] | boolean} found Its rows, or only whether it has any.
 * @param {AbortSignal} signal
 */
export async function adviceNotes(route, shape, found, signal) {
  if (!route.filter || route.key || route.from) return [];
  try {
    return mistakeNotes(
      route,
      await adviceOn(route.path, shape, route.filter, found, signal),
      "warn",
    );
  } catch (error) {
    return [problem(`Could not check the filter for mistakes. ${messageOf(error)}`)];
  }
}

/**
 * A filter to suggest: the first item's key, if it is short.
 * @param {Shape} shape
 * @param {Item} [first]
 */
function exampleFor({ Key }, first) {
  const key = Key?.name ?? "__name";
  const value = first?.get(key);
  const isSimple = value && !("B" in value) && /^[^\n/]{1,40}$/.test(plain(value));
  return isSimple ? `${spellName(key)} == ${spellValue(value)}` : "city == 'Oslo' AND km > 100";
}

/**
 * @param {Route} route
 * @param {Shape} shape
 * @param {{first?: Item, mistake?: Mistake}} hints An item for the example; why the filter was refused.
 */
export function filterForm(route, shape, { first, mistake }) {
  const { filter = "" } = route;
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
    placeholder: `Filter, such as  ${exampleFor(shape, first)}`,
    "aria-label": "Filter",
    "aria-keyshortcuts": "/",
    "aria-invalid": String(Boolean(mistake)),
    keydown,
  });
  box.value = filter;
  box.setSelectionRange(mistake?.start ?? filter.length, mistake?.start ?? filter.length);

  const typedRoute = () =>
    withQuery(route, { filter: box.value.trim() && box.value, key: "", sortingKey: "" });
  /** @param {SubmitEvent} event */
  const submit = (event) => {
    event.preventDefault();
    refresh(typedRoute());
  };
  const click = () => go({ ...(box.value === filter ? route : typedRoute()), form: "code" });
  const run = h("button", { id: "run", class: "primary" }, "Run");
  const form = h(
    "form",
    { class: "filter", submit },
    box,
    run,
    button("Copy as code", { id: "code", click }),
  );
  return form;
}

/**
 * @param {Column} column
 * @param {"key" | "sortingKey"} role
 * @param {Route} route
 */
function keyField(column, role, route) {
  const input = () => {
    try {
      if (field.value) parseKey(column, field.value);
      field.setCustomValidity("");
    } catch (error) {
      field.setCustomValidity(messageOf(error));
    }
  };
  const field = textInput({
    id: `lookup-${role}`,
    required: role === "key",
    placeholder: `${described(column)}${column.type === "binary" ? ", in base64" : ""}`,
    "aria-label": role === "key" ? "Key" : "Sorting key",
    input,
  });
  field.value = route[role] ?? "";
  return field;
}

/**
 * Null for a table without keys.
 * @param {Route} route
 * @param {Shape} shape
 */
export function lookupForm(route, shape) {
  const { Key, SortingKey } = shape;
  if (!Key) return null;
  const key = keyField(asInSchema(shape, Key), "key", route);
  const sortingKey = SortingKey && keyField(asInSchema(shape, SortingKey), "sortingKey", route);
  /** @param {SubmitEvent} event */
  const submit = (event) => {
    event.preventDefault();
    refresh(withQuery(route, { filter: "", key: key.value, sortingKey: sortingKey?.value }));
  };
  const find = h("button", { id: "find" }, "Find by key");
  return h("form", { class: "filter", submit }, key, sortingKey, find);
}

/**
 * The forms again, with the cause of a query's refusal. Any other failure is thrown on.
 * @param {Route} route
 * @param {Shape} shape
 * @param {unknown} error
 */
export function refusedQuery(route, shape, error) {
  if (![400, 410, 413].some((status) => isRefusal(error, status))) throw error;
  const mistake = route.filter ? findMistake(route.filter, Object(error).message) : undefined;
  const notes = mistake ? mistakeNotes(route, [mistake], "bad") : [problem(error)];
  return [lookupForm(route, shape), filterForm(route, shape, { mistake }), ...notes];
}
