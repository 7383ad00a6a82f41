// Small charts. Each has a text that says what it shows.

import { h, svg } from "./dom.js";

/** @import { Attributes } from "./dom.js" */

/**
 * @param {number} share From 0 to 1.
 * @param {Attributes} attributes
 */
function filled(share, attributes) {
  const element = h("span", attributes);
  element.style.setProperty("--share", String(share || 0));
  return element;
}

/**
 * A horizontal bar, to stand beside its number.
 * @param {number} share
 */
export const meter = (share, isHot = false) =>
  h("td", { class: "meter" }, filled(share, { class: isHot && "hot" }));

/**
 * @param {string} label
 * @param {HTMLElement | SVGElement} plot
 * @param {string[]} sides The top of the scale, and the two ends of the axis.
 */
const chart = (label, plot, [top, first, last]) =>
  h(
    "div",
    { class: "chart", role: "img", "aria-label": label },
    h("small", {}, top),
    plot,
    h("div", { class: "bar" }, h("small", {}, first), h("small", {}, last)),
  );

/**
 * @param {string} label
 * @param {{value: number, title: string, kind: string}[]} bars
 * @param {(value: number) => string} format
 * @param {string[]} ends
 */
export function columnChart(label, bars, format, ends) {
  const top = Math.max(...bars.map(({ value }) => value));
  const columns = bars.map(({ value, title, kind }) => filled(value / top, { title, class: kind }));
  return chart(label, h("div", { class: "plot" }, ...columns), [format(top), ...ends]);
}

/**
 * Each line's last value is at the right edge. NaN leaves a gap.
 * @param {string} label
 * @param {number[][]} lines
 * @param {number} width The number of steps that fit.
 * @param {(value: number) => string} format
 * @param {string[]} ends
 */
export function lineChart(label, lines, width, format, ends) {
  const top = Math.max(0, ...lines.flat().filter(Number.isFinite));
  const paths = lines.map((values, line) => {
    const steps = values.map((value, index) => {
      if (Number.isNaN(value)) return "";
      const point = `${width - values.length + index + 1} ${100 - (100 * value) / (top || 1)}`;
      return Number.isFinite(values[index - 1]) ? `L${point}` : `M${point}h0`;
    });
    return svg("path", { class: `line-${line}`, d: steps.join("") });
  });
  const frame = { class: "plot", viewBox: `0 0 ${width} 100`, preserveAspectRatio: "none" };
  return chart(label, svg("svg", frame, ...paths), [format(top), ...ends]);
}

/**
 * Labelled bars, from a zero that moves right if some are negative.
 * @param {string} title
 * @param {{label: string, value: number, text: string}[]} bars
 */
export function barChart(title, bars) {
  const values = bars.map(({ value }) => value);
  const low = Math.min(0, ...values);
  const range = Math.max(0, ...values) - low || 1;
  const rows = bars.flatMap(({ label, value, text }) => {
    const bar = filled(Math.abs(value) / range, { class: value < 0 && "hot" });
    bar.style.setProperty("--start", String((Math.min(value, 0) - low) / range));
    return [
      h("bdi", { title: label }, label),
      h("div", { class: "meter" }, bar),
      h("small", {}, text),
    ];
  });
  const label = `${title}: ${bars.map(({ label, text }) => `${label} ${text}`).join("; ")}`;
  return h("div", { class: "chart bars", role: "img", "aria-label": label }, ...rows);
}
