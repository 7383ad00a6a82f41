// The Activity page: this server's request rate and latency, live.

import { between, readMetrics, wasReset } from "../server/metrics.js";
import { lineChart } from "../ui/charts.js";
import { fill, h } from "../ui/dom.js";
import { grid, heading, nameCell, numberCell, numberHeading } from "../ui/grid.js";
import { followLive } from "../ui/live.js";
import { figures, nothing, panel, sectionPage } from "../ui/widgets.js";
import { bytes, count, duration, roughly } from "../values/format.js";

/** @import { Reading } from "../server/metrics.js" */

const INTERVAL_MS = 1000;
const PATIENCE_MS = 2500;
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
  const live = h("div", { class: "stack" }, ...dashboard(readings));
  /** @param {AbortSignal} limit */
  const step = async (limit) => {
    const last = readings[readings.length - 1];
    // A rate over a few milliseconds would be noise.
    if (performance.now() - last.seconds * 1000 < INTERVAL_MS / 2) return;
    const reading = await readMetrics(limit);
    // The charts have a point for each second, so they start again after a gap.
    const isGap =
      wasReset(last, reading) || reading.seconds - last.seconds > PATIENCE_MS / 1000 + 1;
    readings = [...(isGap ? [] : readings.slice(-CHART_STEPS)), reading];
    fill(live, ...dashboard(readings));
  };
  const source = { step, intervalMs: INTERVAL_MS, patienceMs: PATIENCE_MS };
  const { controls, trouble } = followLive(live, source, signal);
  return sectionPage("Activity", controls, trouble, live);
}
