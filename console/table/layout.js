// The Layout tab: how a table's data is spread over slices, regions and row groups.

import { spellValue } from "../query/expression.js";
import { Survey } from "../server/survey.js";
import { columnChart, meter } from "../ui/charts.js";
import { h, refill } from "../ui/dom.js";
import { cell, grid, heading, nameCell, numberCell, numberHeading } from "../ui/grid.js";
import { linkTo, refresh } from "../ui/route.js";
import { button, figures, nothing, panel, problem } from "../ui/widgets.js";
import { bytes, count, oneLine, percent, plural } from "../values/format.js";

/** @import { Group } from "../server/survey.js" */
/** @import { Path } from "../values/types.js" */

// Measuring reads the whole table, so it asks before going on for longer.
const PATIENCE_MS = 10_000;
const REDRAW_MS = 300;
// An even spread gives each slice 1.6%.
const HOT_SHARE = 0.1;
// About 44 keys leave this many empty, and 200 leave three.
const MOST_EMPTY_SLICES = 32;
const FEWEST_ITEMS_TO_JUDGE = 1000;

/** @param {Survey} survey */
const canJudge = ({ isDone, total }) => isDone && total.Items >= FEWEST_ITEMS_TO_JUDGE;

/**
 * @param {Survey} survey
 * @param {number} size
 */
const isHot = (survey, size) => canJudge(survey) && size > HOT_SHARE * survey.total.Bytes;

/** @param {Survey} survey */
function verdict(survey) {
  const {
    total,
    slices,
    largest: [group],
  } = survey;
  const fullest = Math.max(...slices.map(({ Bytes }) => Bytes));
  const share = (/** @type {number} */ size) => `${percent(size / total.Bytes)} of the data`;
  const note = (/** @type {string} */ kind, /** @type {string[]} */ [lead, rest]) =>
    h("p", { class: `note ${kind}` }, h("b", {}, lead), " ", rest);
  if (!canJudge(survey)) return note("", ["Too small to judge.", "Any key will do at this size."]);
  if (isHot(survey, group.Bytes)) {
    return note("warn", [
      `The row group “${oneLine(group.Key)}” holds ${share(group.Bytes)}.`,
      "A group is never split, so its writes take turns and one reader scans it. " +
        "Choose a sharding key with more values, or give the table buckets.",
    ]);
  }
  if (isHot(survey, fullest)) {
    return note("warn", [
      `One slice holds ${share(fullest)}.`,
      "The sharding key has few values, or one is common in every partition.",
    ]);
  }
  const empty = slices.filter(({ Items }) => !Items).length;
  if (empty > MOST_EMPTY_SLICES) {
    return note("warn", [
      `${empty} of the ${slices.length} slices are empty.`,
      "The sharding key has few values. Choose one with more, or give the table buckets.",
    ]);
  }
  return note("good", ["Well spread.", `The largest row group holds ${share(group.Bytes)}.`]);
}

/** @param {Survey} survey */
function slicePanel(survey) {
  const bars = survey.slices.map(({ Bytes, Items, Groups }, index) => ({
    value: Bytes,
    title: `Slice ${index}: ${bytes(Bytes)}, ${plural(Items, "item")}, ${plural(Groups, "row group")}`,
    kind: index >= survey.slicesDone ? "unread" : isHot(survey, Bytes) ? "hot" : "",
  }));
  const fullest = bars.reduce((a, b) => (b.value > a.value ? b : a));
  return panel(
    "Size by slice",
    "Row groups hash onto 64 slices, by which scans and clusters divide the work.",
    columnChart(`The fullest is ${fullest.title}`, bars, bytes, ["slice 0", "slice 63"]),
  );
}

/**
 * A link to the group's items.
 * @param {Group} group
 */
function groupLink({ Key, path }) {
  const href = linkTo({
    path,
    view: "items",
    filter: `__sharding_key == ${spellValue({ S: Key })}`,
  });
  return h("a", { id: `group${href}`, href }, oneLine(Key) || "(empty key)");
}

/**
 * @param {Survey} survey
 * @param {Path} table
 */
function sizePanels(survey, table) {
  const { largest, regions, total, partitions } = survey;
  const partitionHeading = () => (partitions ? [heading("Partition")] : []);
  /** @param {Path} path */
  const partitionCell = (path) =>
    partitions ? [cell(oneLine(path.slice(table.length).join("/")))] : [];

  const groupRows = largest.map((group) => [
    nameCell(groupLink(group)),
    ...partitionCell(group.path),
    numberCell(count(group.Items)),
    numberCell(bytes(group.Bytes)),
    numberCell(percent(group.Bytes / total.Bytes)),
    meter(group.Bytes / largest[0].Bytes, isHot(survey, group.Bytes)),
  ]);
  const groupHeadings = [
    heading("Key"),
    ...partitionHeading(),
    ...["Items", "Size", "Share"].map((label) => numberHeading(label)),
    cell(),
  ];
  const largestRegion = regions.reduce((most, { Bytes }) => Math.max(most, Bytes), 0);
  const regionRows = regions.map(({ path, number, Bytes, Oversized }) => [
    ...partitionCell(path),
    cell(`${number} `, Oversized && h("span", { class: "badge warn" }, "one oversized group")),
    numberCell(bytes(Bytes)),
    meter(Bytes / largestRegion, Oversized),
  ]);
  const regionHeadings = [...partitionHeading(), heading("Region"), numberHeading("Size"), cell()];
  return h(
    "div",
    { class: "pair" },
    panel(
      "Largest row groups",
      "The items that share a sharding key.",
      grid("Largest row groups", groupHeadings, groupRows),
    ),
    panel(
      "Size by region",
      "Runs of whole groups, as the engine estimates them.",
      grid("Regions", regionHeadings, regionRows),
    ),
  );
}

/**
 * Returns at once, and fills in as the pages arrive.
 * @param {Path} table
 * @param {AbortSignal} signal
 */
export function layoutView(table, signal) {
  const view = h("div", { class: "stack", "data-live": true }, nothing("Measuring…"));
  const survey = new Survey();
  const pages = survey.run(table, signal);

  /** @param {HTMLElement} state */
  const draw = (state) => {
    const { total, regions, partitions } = survey;
    const totals = figures({
      Items: count(total.Items),
      "Row groups": count(total.Groups),
      Size: bytes(total.Bytes),
      Regions: count(regions.length),
      ...(partitions ? { Partitions: count(new Set(regions.map(({ path }) => path)).size) } : {}),
    });
    refill(view, totals, state, slicePanel(survey), sizePanels(survey, table));
  };

  const measure = async () => {
    const started = Date.now();
    let drawn = started;
    try {
      while (!(await pages.next()).done) {
        if (Date.now() - started > PATIENCE_MS) {
          const more = button("Keep measuring", { click: measure });
          return draw(
            h("p", { class: "note" }, "These figures cover only part of the table. ", more),
          );
        }
        if (Date.now() - drawn < REDRAW_MS) continue;
        draw(h("p", { class: "note" }, "Measuring…"));
        drawn = Date.now();
      }
      if (survey.total.Items) draw(verdict(survey));
      else refill(view, nothing("No items."));
    } catch (error) {
      refill(view, problem(error), button("Try again", { click: () => refresh() }));
    }
  };
  measure();
  return view;
}
