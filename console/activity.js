// The Activity page: this server's request rate and latency, live.

import { lineChart } from "./charts.js";
import { fill, h } from "./dom.js";
import { bytes, count, duration, roughly } from "./format.js";
import { between, readMetrics, wasReset } from "./metrics.js";
import {
  figures,
  grid,
  heading,
  nameCell,
  nothing,
  numberCell,
  numberHeading,
  panel,
  problem,
} from "./widgets.js";

/** @import { Reading } from "./metrics.js" */

const INTERVAL_MS = 1000;
const CHART_STEPS = 60;
const RECENT_STEPS = 5;

/** @param {Reading[]} readings */
function charts(readings) {
  const steps = readings.slice(1).map((reading, index) => between(readings[index], reading));
  const ends = ["a minute ago", "now"];
  /** @param {keyof ReturnType<typeof between>} name */
  const line = (name) => steps.map((step) => step[name]);
  const perSecond = (/** @type {number} */ rate) => `${roughly(rate)}/s`;
  const latency = (/** @type {number} */ seconds) => duration(seconds || Number.NaN);
  /** @param {string[]} labels */
  const legend = (...labels) =>
    h(
      "ul",
      { class: "legend" },
      ...labels.map((label, i) => h("li", { class: `line-${i}` }, label)),
    );
  return h(
    "div",
    { class: "pair" },
    panel(
      "Request rate",
      "",
      legend("requests", "errors"),
      lineChart(
        "Requests a second",
        [line("rate"), line("errorRate")],
        CHART_STEPS,
        perSecond,
        ends,
      ),
    ),
    panel(
      "Latency",
      "",
      legend("median", "99th percentile"),
      lineChart("Latency", [line("median"), line("p99")], CHART_STEPS, latency, ends),
    ),
  );
}

/**
 * @param {Reading} earlier
 * @param {Reading} now
 */
function functionPanel(earlier, now) {
  const rows = [...now.tallies]
    .filter(([, { requests }]) => requests > 0)
    .sort(([, a], [, b]) => b.requests - a.requests)
    .map(([name, { requests }]) => {
      const { rate, errorRate, median, p99 } = between(earlier, now, [name]);
      const numbers = [roughly(rate), roughly(errorRate), duration(median), duration(p99)];
      return [nameCell(name), ...[...numbers, count(requests)].map(numberCell)];
    });
  const labels = ["Requests/s", "Errors/s", "Median", "99th percentile", "Since start"];
  const headings = [heading("Function"), ...labels.map((label) => numberHeading(label))];
  const table = rows.length ? grid("Functions", headings, rows) : nothing("No requests yet.");
  return panel("By function", "Over the last five seconds.", table);
}

/** @param {Reading[]} readings */
function dashboard(readings) {
  const now = readings[readings.length - 1];
  const earlier = readings.at(-1 - RECENT_STEPS) ?? readings[0];
  const { rate, median, p99 } = between(earlier, now);
  const free = now.gauges.get("sheaf_disk_free_bytes");
  const totals = figures({
    "Requests/s": roughly(rate),
    Median: duration(median),
    "99th percentile": duration(p99),
    Connections: count(now.gauges.get("sheaf_connections") ?? 0),
    Memory: bytes(now.gauges.get("process_resident_memory_bytes") ?? 0),
    ...(free === undefined ? {} : { "Disk free": bytes(free) }),
  });
  const isFull = Boolean(now.gauges.get("sheaf_writes_refused"));
  const warning =
    isFull && h("p", { class: "note bad" }, "The disk is full or failing, so writes are refused.");
  return [totals, warning, charts(readings), functionPanel(earlier, now)];
}

/** @param {AbortSignal} signal */
export async function activityView(signal) {
  let readings = [await readMetrics(signal)];
  const trouble = h("div");
  const live = h("div", { class: "stack" }, ...dashboard(readings));
  const poll = async () => {
    try {
      const reading = await readMetrics(signal);
      const kept = wasReset(readings[readings.length - 1], reading) ? [] : readings;
      readings = [...kept.slice(-CHART_STEPS), reading];
      fill(live, ...dashboard(readings));
      fill(trouble);
    } catch (error) {
      if (!trouble.hasChildNodes()) fill(trouble, problem(error));
    }
    if (!signal.aborted) setTimeout(poll, INTERVAL_MS);
  };
  setTimeout(poll, INTERVAL_MS);
  return h("div", { class: "page" }, h("h1", {}, "Activity"), trouble, live);
}
