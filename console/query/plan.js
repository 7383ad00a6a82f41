// Shows which plan ran, and what it cost.

import { h } from "../ui/dom.js";
import { count, duration, plural } from "../values/format.js";

/** @import { Cost } from "./query.js" */

/** @type {Record<string, string>} */
const ACCESS_MEANINGS = {
  lookup: "The filter names whole items, which are read directly.",
  "range-scan": "The filter names row groups, and only those are read.",
  index: "The filter names keys of an index, and only their rows are read.",
  "full-scan": "Every row is read. == or IN on the key, or on that of an index, would narrow it.",
};

/**
 * @param {Cost} cost
 * @param {string} result What came of it.
 */
export function planLine(cost, result) {
  const facts = [
    cost.partitions > 1 && `${count(cost.partitionsRead)} of ${count(cost.partitions)} partitions`,
    `${plural(cost.rowsRead, "row")} read`,
    result,
    duration(cost.seconds),
  ];
  const badge = { class: `badge ${cost.access}`, title: ACCESS_MEANINGS[cost.access] };
  return h(
    "ul",
    { class: "plan", "aria-label": "Plan" },
    h("li", badge, cost.index ? `index ${cost.index}` : cost.access.replace("-", " ")),
    ...facts.map((fact) => fact && h("li", {}, fact)),
  );
}
