// Reads /_/metrics, and turns two readings into rates and latencies.

import { request } from "./api.js";

/**
 * One function's counts since the server started.
 * @typedef {{requests: number, errors: number, buckets: Map<number, number>}} Tally
 */
/** @typedef {{seconds: number, tallies: Map<string, Tally>, gauges: Map<string, number>}} Reading */

// Watching the server is not load, and these two errors are ordinary answers.
const UNCOUNTED_FUNCTIONS = ["Metrics", "Health", "Console"];
const ORDINARY_ERRORS = ["not_found", "condition_failed"];

/** @returns {Tally} */
const emptyTally = () => ({ requests: 0, errors: 0, buckets: new Map() });

/**
 * @param {AbortSignal} signal
 * @returns {Promise<Reading>}
 */
export async function readMetrics(signal) {
  const text = await (await request("metrics", { signal })).text();
  /** @type {Reading} */
  const reading = { seconds: performance.now() / 1000, tallies: new Map(), gauges: new Map() };
  for (const [, name, labelText, number] of text.matchAll(/^(\w+)(?:\{(.*)\})? (\S+)$/gm)) {
    const value = Number(number);
    const pairs = [...(labelText ?? "").matchAll(/(\w+)="([^"]*)"/g)];
    const labels = Object.fromEntries(pairs.map((pair) => pair.slice(1)));
    if (!labelText) reading.gauges.set(name, value);
    if (!labels.function || UNCOUNTED_FUNCTIONS.includes(labels.function)) continue;
    const label = labels.api === "web" ? labels.function : `${labels.function} (${labels.api})`;
    const tally = reading.tallies.get(label) ?? emptyTally();
    reading.tallies.set(label, tally);
    if (name === "sheaf_requests_total") tally.requests = value;
    if (labels.error && !ORDINARY_ERRORS.includes(labels.error)) tally.errors += value;
    if (labels.le) tally.buckets.set(Number(labels.le.replace("+Inf", "Infinity")), value);
  }
  return reading;
}

/**
 * Interpolates within a bucket, as Prometheus does. NaN without requests.
 * @param {Map<number, number>} buckets Cumulative counts, by rising bound.
 * @param {number} share
 */
function quantile(buckets, share) {
  const rank = share * (buckets.get(Infinity) ?? 0);
  let [low, below] = [0, 0];
  for (const [high, within] of buckets) {
    if (within > 0 && within >= rank) {
      return high === Infinity ? low : low + ((high - low) * (rank - below)) / (within - below);
    }
    [low, below] = [high, within];
  }
  return Number.NaN;
}

/**
 * What happened between two readings.
 * @param {Reading} earlier
 * @param {Reading} later
 * @param {string[]} functions
 */
export function between(earlier, later, functions = [...later.tallies.keys()]) {
  const sum = emptyTally();
  for (const name of functions) {
    const [before, after] = [earlier, later].map(
      ({ tallies }) => tallies.get(name) ?? emptyTally(),
    );
    sum.requests += after.requests - before.requests;
    sum.errors += after.errors - before.errors;
    for (const [bound, within] of after.buckets) {
      const added = within - (before.buckets.get(bound) ?? 0);
      sum.buckets.set(bound, (sum.buckets.get(bound) ?? 0) + added);
    }
  }
  const seconds = later.seconds - earlier.seconds || Infinity;
  return {
    rate: sum.requests / seconds,
    errorRate: sum.errors / seconds,
    median: quantile(sum.buckets, 0.5),
    p99: quantile(sum.buckets, 0.99),
  };
}

/**
 * Whether a count fell, as after a restart.
 * @param {Reading} earlier
 * @param {Reading} later
 */
export const wasReset = (earlier, later) =>
  [...earlier.tallies].some(
    ([name, { requests }]) => (later.tallies.get(name)?.requests ?? 0) < requests,
  );
