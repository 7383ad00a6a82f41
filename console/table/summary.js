// The Summary tab: the filtered rows counted and grouped, with a chart.

import { aggregate, groupingOf, MEASURES } from "../query/aggregates.js";
import { downloadButtons } from "../query/downloads.js";
import { familyOf } from "../query/evidence.js";
import { parseFilter, spellName, spellValue } from "../query/expression.js";
import { adviceNotes, filterForm, lookupForm, refusedQuery } from "../query/filter.js";
import { planLine } from "../query/plan.js";
import { filterMembers, filterOf, sampleOf } from "../query/query.js";
import { call } from "../server/api.js";
import { barChart, columnChart } from "../ui/charts.js";
import { fill, h } from "../ui/dom.js";
import { choice } from "../ui/fields.js";
import { cell, grid, heading, nameCell, numberHeading } from "../ui/grid.js";
import { go, linkTo, refresh, withQuery } from "../ui/route.js";
import { button, figures, panel, problem } from "../ui/widgets.js";
import { columnsOf } from "../values/columns.js";
import { nearestDouble } from "../values/decimals.js";
import { closely, count, plural } from "../values/format.js";
import { isDate } from "../values/scalars.js";
import { isScalar, plain, summary } from "../values/values.js";
import { valueCell } from "./item-grid.js";

/** @import { Cost } from "../query/query.js" */
/** @import { Route } from "../ui/route.js" */
/** @import { Column, Shape, Value } from "../values/types.js" */

const MOST_BARS = 12;
const MOST_COLUMNS = 120;
const MOST_ROWS = 500;

/**
 * @param {Route} route
 * @param {Column[]} columns
 */
function groupingForm(route, columns) {
  const { GroupBy } = groupingOf(route);
  const names = [...new Set([...columns.map(({ name }) => name), ...GroupBy])];
  const numeric = columns
    .filter(({ type }) => /^(long|int|double|decimal)$/.test(type))
    .map(({ name }) => name);
  const change = () => {
    const group = groupBoxes
      .map((box) => box.value)
      .filter(Boolean)
      .join(",");
    const fits =
      !/sum|avg/.test(measure.value) ||
      measure.value === route.measure ||
      numeric.includes(of.value);
    const column = (fits && route.of && of.value) || numeric.at(-1) || of.value;
    go(withQuery(route, { group, measure: measure.value, of: measure.value && column }));
  };
  const groupBoxes = [...GroupBy, ""].slice(0, 3).map((name, index) => {
    const attributes = {
      id: `group-${index}`,
      "aria-label": index ? `Group by, column ${index + 1}` : "Group by",
      change,
    };
    return choice(attributes, [["", index ? "and…" : "nothing"], ...names], name);
  });
  const measure = choice(
    { id: "measure", "aria-label": "Measure", change },
    [["", "count"], ...MEASURES],
    route.measure,
  );
  const of = choice(
    { id: "of", "aria-label": "Measured column", hidden: !route.measure, change },
    names,
    route.of,
  );
  const words = (/** @type {string} */ text) => h("span", { class: "muted" }, text);
  return h(
    "div",
    { class: "grouping" },
    words("Show the"),
    measure,
    route.measure && words("of"),
    of,
    words("grouped by"),
    ...groupBoxes,
  );
}

/** @param {Value} value */
const labelOf = (value) => ("NULL" in value ? "(none)" : summary(value) || "(empty)");

/**
 * Groups along one number or time make a series. Any others are ranked.
 * @param {string} title
 * @param {Value[][]} rows
 * @param {number} keys How many of a row's values are its key.
 */
function chartPanel(title, rows, keys) {
  const bars = rows.flatMap((row) => {
    const last = row[row.length - 1];
    const value = familyOf(last) === "number" ? nearestDouble(plain(last)) : Number.NaN;
    const label = row.slice(0, keys).map(labelOf).join(", ");
    return Number.isFinite(value) ? { label, value, text: closely(value) } : [];
  });
  if (!bars.length) return null;
  const isOrdered = (/** @type {Value[]} */ [key]) =>
    ["number", "time", "null"].includes(familyOf(key)) || isDate(plain(key));
  const isSeries = keys === 1 && rows.every(isOrdered);
  if (
    isSeries &&
    bars.length > MOST_BARS &&
    bars.length <= MOST_COLUMNS &&
    bars.every(({ value }) => value >= 0)
  ) {
    const columns = bars.map(({ label, value, text }) => ({
      value,
      title: `${label}: ${text}`,
      kind: "",
    }));
    return panel(
      title,
      "",
      columnChart(title, columns, closely, [bars[0].label, bars[bars.length - 1].label]),
    );
  }
  const isCut = bars.length > MOST_BARS;
  if (isCut || !isSeries) bars.sort((a, b) => b.value - a.value);
  const caption = isCut ? `The highest ${MOST_BARS} of ${count(bars.length)}.` : "";
  return panel(title, caption, barChart(title, bars.slice(0, MOST_BARS)));
}

/**
 * A link to a group's items, if a filter can name its key.
 * @param {Route} route
 * @param {string} filter
 * @param {string[]} columns
 * @param {Value[]} row
 */
function groupItemsLink(route, filter, columns, row) {
  if (!columns.every((_, at) => isScalar(row[at]))) return undefined;
  const terms = columns.map((name, at) => `${spellName(name)} == ${spellValue(row[at])}`);
  const earlier = filter && (parseFilter(filter)?.op === "or" ? `(${filter})` : filter);
  const narrowed = [earlier, ...terms].filter(Boolean).join(" AND ");
  return linkTo(withQuery(route, { view: "items", filter: narrowed, key: "", sortingKey: "" }));
}

/**
 * @param {Route} route
 * @param {string} filter
 * @param {Value[][]} rows
 */
function groupResults(route, filter, rows) {
  const { GroupBy, Aggregates } = groupingOf(route);
  const names = [...GroupBy, ...Aggregates];
  const lines = rows.slice(0, MOST_ROWS).map((row) => {
    const href = groupItemsLink(route, filter, GroupBy, row);
    const first = nameCell(href ? h("a", { href }, labelOf(row[0])) : labelOf(row[0]));
    const rest = row
      .slice(1)
      .map((it, at) => (at + 1 < GroupBy.length ? cell(labelOf(it)) : valueCell(it)));
    return [first, ...rest];
  });
  const headings = names.map((name, at) =>
    (at < GroupBy.length || familyOf(rows[0][at]) !== "number" ? heading : numberHeading)(name),
  );
  const items = rows.map((row) => new Map(names.map((name, at) => [name, row[at]])));
  const downloads = downloadButtons(`${route.path.at(-1)}-summary`, names, () => [items]);
  const cut =
    rows.length > MOST_ROWS && `The first ${MOST_ROWS} groups are listed. A download has all.`;
  return [
    chartPanel(`${Aggregates.at(-1)} by ${GroupBy.join(", ")}`, rows, GroupBy.length),
    grid("Groups", headings, lines),
    h("div", { class: "bar" }, downloads, h("span", { class: "muted" }, cut)),
  ];
}

/**
 * @param {Route} route
 * @param {Shape} shape
 * @param {AbortSignal} signal
 * @param {(cost: Cost) => void} onPage
 */
async function summarize(route, shape, signal, onPage) {
  const [filter, grouping] = [filterOf(route, shape), groupingOf(route)];
  const { rows, cost } = await aggregate(
    route.path,
    filterMembers(route, shape),
    grouping,
    signal,
    onPage,
  );
  const keys = grouping.GroupBy.length;
  const total = rows.reduce((sum, row) => sum + Number(plain(row[keys])), 0);
  const others = keys
    ? [["Groups", count(rows.length)]]
    : grouping.Aggregates.slice(1).map((it) => [it, summary(rows[0][1])]);
  const totals = figures(
    Object.fromEntries([[filter ? "Matching rows" : "Rows", count(total)], ...others]),
  );
  return [
    ...(await adviceNotes(route, shape, total > 0, signal)),
    h("div", { class: "bar" }, totals, planLine(cost, "")),
    ...(keys && total ? groupResults(route, filter, rows) : []),
  ];
}

/**
 * Returns once the filter is accepted, and fills in when the last page has come.
 * @param {Route} route
 * @param {Shape} shape
 * @param {AbortSignal} signal
 */
export async function summaryView(route, shape, signal) {
  let sample;
  try {
    const check = call("PlanQuery", route.path, filterMembers(route, shape), signal);
    [sample] = await Promise.all([sampleOf(route.path, signal), check]);
  } catch (error) {
    return refusedQuery(route, shape, error);
  }
  const progress = h("p", { class: "spinning muted", role: "status" }, "Counting…");
  const results = h("div", { class: "stack" }, progress);
  summarize(route, shape, signal, ({ rowsRead }) => {
    progress.textContent = `Counting: ${plural(rowsRead, "row")} read…`;
  }).then(
    (content) => fill(results, ...content),
    (error) => fill(results, problem(error), button("Try again", { click: () => refresh() })),
  );
  return [
    route.key && lookupForm(route, shape),
    filterForm(route, shape, { first: sample[0] }),
    groupingForm(route, columnsOf(shape, sample)),
    results,
  ];
}
