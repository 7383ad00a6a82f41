// A table's definition in a line.

import { h } from "../ui/dom.js";
import { asInSchema, described } from "../values/columns.js";
import { count } from "../values/format.js";

/** @import { Column, Shape } from "../values/types.js" */

/**
 * @param {string} kind
 * @param {(string | false | null)[]} facts
 */
export const factLine = (kind, facts) =>
  h(
    "ul",
    { class: "definition", "aria-label": "Definition" },
    h("li", {}, h("b", {}, kind)),
    ...facts.map((fact) => fact && h("li", {}, fact)),
  );

/**
 * Null for a directory without keys, partitions or a default expiry.
 * @param {Shape} shape
 */
export function definitionLine(shape) {
  const { Kind, Key, SortingKey, PartitionBy, TimeToLive } = shape;
  const text = (/** @type {Column} */ column) => described(asInSchema(shape, column));
  const facts = [
    Key && `key ${text(Key)}`,
    SortingKey && `sorting key ${text(SortingKey)}`,
    PartitionBy.length > 0 && `partitioned by ${PartitionBy.map(text).join(", ")}`,
    TimeToLive > 0 && `items expire after ${count(TimeToLive)} s`,
  ];
  return facts.some(Boolean) ? factLine(`${Kind} table`, facts) : null;
}
