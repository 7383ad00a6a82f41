// A table's definition, and the form that finds items by their keys.

import { h } from "./dom.js";
import { count, oneLine } from "./format.js";
import { refresh } from "./route.js";
import { parseValue } from "./values.js";

/** @import { Column, Index, Shape, Value } from "./api.js" */
/** @import { Route } from "./route.js" */
/** @import { Type } from "./values.js" */

/** @type {Record<string, Type>} How a key is typed, by its column's type. */
const KEY_TYPES = {
  long: "int",
  double: "double",
  decimal: "decimal",
  boolean: "bool",
  timestamp: "timestamp",
  binary: "blob",
};

/** @param {Column} column */
const described = ({ name, type }) => `${oneLine(name)} (${type})`;

/**
 * Null for a directory without keys, partitions or a default expiry.
 * @param {Shape} shape
 */
export function definitionLine({ Kind, Key, SortingKey, PartitionBy, TimeToLive }) {
  const facts = [
    Key && `key ${described(Key)}`,
    SortingKey && `sorting key ${described(SortingKey)}`,
    PartitionBy.length > 0 && `partitioned by ${PartitionBy.map(described).join(", ")}`,
    TimeToLive > 0 && `items expire after ${count(TimeToLive)} s`,
  ].flatMap((fact) => (fact ? h("li", {}, fact) : []));
  if (!facts.length) return null;
  const kind = h("li", {}, h("b", {}, `${Kind} table`));
  return h("ul", { class: "definition", "aria-label": "Definition" }, kind, ...facts);
}

const STATE_TONES = { building: "warn", ready: "good", failed: "bad" };

/** @param {Index} index */
function indexEntry({ Name, Key, SortingKey, Unique, State, PercentDone, Cause }) {
  const kind = `${Unique ? "unique " : ""}${Key.length ? "" : "local "}index`;
  const columns = [
    Key.length > 0 && `on ${Key.map((name) => oneLine(name)).join(", ")}`,
    SortingKey.length > 0 && `sorted by ${SortingKey.map((name) => oneLine(name)).join(", ")}`,
  ].filter(Boolean);
  const state = State === "building" ? `building, ${PercentDone}%` : State;
  const badge = h("span", { class: `badge ${STATE_TONES[State]}` }, state);
  const cause = Cause ? ` ${Cause}` : "";
  return h("li", {}, `${kind} `, h("b", {}, Name), ` ${columns.join(", ")} `, badge, cause);
}

/**
 * Null for a table without indexes.
 * @param {Shape} shape
 */
export function indexList({ Indexes }) {
  if (!Indexes.length) return null;
  return h("ul", { class: "definition", "aria-label": "Indexes" }, ...Indexes.map(indexEntry));
}

/**
 * @param {Column} column
 * @param {string} text
 */
const parseKey = ({ type }, text) => parseValue(KEY_TYPES[type] ?? "string", text);

/**
 * The members of a Query for the keys that the route looks up, or else for its filter.
 * @param {Route} route
 * @param {Shape} shape
 * @returns {{FilterExpression?: string, ExpressionValues?: Record<string, Value>}}
 */
export function selection({ filter, key, sortingKey }, { Key, SortingKey }) {
  if (!key || !Key) return { FilterExpression: filter };
  const term = `\`${Key.name}\` == :key`;
  const values = { ":key": parseKey(Key, key) };
  if (!sortingKey || !SortingKey) return { FilterExpression: term, ExpressionValues: values };
  return {
    FilterExpression: `${term} AND \`${SortingKey.name}\` == :sorting_key`,
    ExpressionValues: { ...values, ":sorting_key": parseKey(SortingKey, sortingKey) },
  };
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
      field.setCustomValidity(/** @type {Error} */ (error).message);
    }
  };
  const field = h("input", {
    id: `lookup-${role}`,
    spellcheck: "false",
    autocapitalize: "off",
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
export function lookupForm(route, { Key, SortingKey }) {
  if (!Key) return null;
  const key = keyField(Key, "key", route);
  const sortingKey = SortingKey && keyField(SortingKey, "sortingKey", route);
  /** @param {SubmitEvent} event */
  const submit = (event) => {
    event.preventDefault();
    refresh({ path: route.path, view: "items", key: key.value, sortingKey: sortingKey?.value });
  };
  const find = h("button", { id: "find" }, "Find by key");
  return h("form", { class: "filter", submit }, key, sortingKey, find);
}
