// Numbers and names as people read them.

/** @import { Path } from "./types.js" */

const whole = new Intl.NumberFormat("en");
const rounded = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const fine = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });

/** @param {number} number */
export const count = (number) => whole.format(number);

/** @param {number} number */
export const roughly = (number) => rounded.format(number);

/** @param {number} number To the cent, or to three digits if that is finer. */
export const closely = (number) => (Math.abs(number) < 1 ? rounded : fine).format(number);

/**
 * @param {number} number
 * @param {string} noun
 */
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** @param {number} share */
export const percent = (share) =>
  share < 0.001 ? "<0.1%" : `${roughly(+(share * 100).toFixed(1))}%`;

/** @param {number} size */
export function bytes(size) {
  const power = Math.min(Math.floor(Math.log2(size || 1) / 10), 4);
  return `${roughly(size / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** @param {number} seconds */
export function duration(seconds) {
  if (Number.isNaN(seconds)) return "–";
  if (seconds < 0.001) return `${roughly(seconds * 1e6)} µs`;
  return seconds < 1 ? `${roughly(seconds * 1e3)} ms` : `${roughly(seconds)} s`;
}

/** @param {number} milliseconds Since 1970. */
export const moment = (milliseconds) =>
  `${new Date(milliseconds).toISOString().slice(0, 19).replace("T", " ")} UTC`;

/**
 * Shortens text for one line, and gives control characters a visible form.
 * @param {string} text
 */
export function oneLine(text, longest = 300) {
  const shown = text.length > longest ? `${text.slice(0, longest)}…` : text;
  return shown.replace(/[^ -\uffff]/g, (c) => String.fromCharCode(0x2400 + c.charCodeAt(0)));
}

/** @param {number} seconds In the largest unit of which it holds at least two, roughly. */
export function period(seconds) {
  const units = /** @type {const} */ ([
    [86400, "day"],
    [3600, "hour"],
    [60, "minute"],
  ]);
  const [size, unit] = units.find(([size]) => seconds >= 2 * size) ?? [1, "second"];
  return plural(Math.round(seconds / size), unit);
}

/** @param {Path} path */
export const pathText = (path) => oneLine(path.join("/"));
