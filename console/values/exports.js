// Rows as CSV and as JSON Lines, in the forms of `sheaf query`.

import { exportedJson } from "./documents.js";
import { timeText } from "./scalars.js";
import { plain } from "./values.js";

/** @import { Item, Value } from "./types.js" */

/**
 * Takes rows in batches, and then gives the whole file.
 * @typedef {{add(rows: Item[]): void, size: number, finish(): BlobPart[]}} RowWriter
 */

// A spreadsheet runs such text. Apostrophes are looked past, so that an import can tell text which
// starts with its own from the one that is added.
const FORMULA = /^'*(?:[\t\r]|\s*[=+\-@])/;
// In much of the world a spreadsheet splits at semicolons.
const SPLITS = /[,;|"]|[^ -\uffff]|^[ \ufeff]| $/;

/** @param {string} text */
const inQuotes = (text) => `"${text.replaceAll('"', '""')}"`;

/** @implements {RowWriter} */
export class CsvWriter {
  size = 0;
  #hasGuards = false;
  /** @type {Set<string>} */
  #columns;
  /** @type {{lines: string[], width: number}[]} Later batches may bring more columns. */
  #batches = [];

  /** @param {string[]} columns The first ones. */
  constructor(columns) {
    this.#columns = new Set(columns);
  }

  /** @param {string} text */
  #guarded(text) {
    if (!FORMULA.test(text)) return text;
    this.#hasGuards = true;
    return `'${text}`;
  }

  /** @param {Value | undefined} value Text is always in quotes, so it never reads as a number. */
  #cell(value) {
    if (!value || "NULL" in value) return "";
    if ("S" in value) return inQuotes(this.#guarded(value.S));
    if ("TS" in value) return timeText(value.TS);
    return "N" in value || "DEC" in value || "BOOL" in value
      ? plain(value)
      : inQuotes(exportedJson(value));
  }

  /** @param {Item[]} rows */
  add(rows) {
    for (const row of rows) for (const name of row.keys()) this.#columns.add(name);
    const columns = [...this.#columns];
    const lines = rows.map((row) => columns.map((name) => this.#cell(row.get(name))).join(","));
    for (const line of lines) this.size += line.length;
    this.#batches.push({ lines, width: columns.length });
  }

  finish() {
    const names = [...this.#columns].map((name) => this.#guarded(name));
    // Needless quotes around one name tell `sheaf import` to remove the guards.
    const marked = this.#hasGuards ? names.find((name) => !SPLITS.test(name)) : undefined;
    const header = names.map((name) =>
      name === marked || SPLITS.test(name) ? inQuotes(name) : name,
    );
    const parts = this.#batches.map(({ lines, width }) => {
      const end = `${",".repeat(names.length - Math.max(width, 1))}\n`;
      return lines.map((line) => line + end).join("");
    });
    return names.length ? [`${header.join(",")}\n`, ...parts] : [];
  }
}

/** @implements {RowWriter} */
export class JsonLinesWriter {
  size = 0;
  /** @type {string[]} */
  #parts = [];
  #columns;

  /** @param {string[]} columns The first ones. */
  constructor(columns) {
    this.#columns = columns;
  }

  /** @param {Item} row */
  #line(row) {
    const members = [...new Set([...this.#columns, ...row.keys()])].flatMap((name) => {
      const value = row.get(name);
      return value ? `${JSON.stringify(name)}: ${exportedJson(value)}` : [];
    });
    return `{${members.join(", ")}}\n`;
  }

  /** @param {Item[]} rows */
  add(rows) {
    const text = rows.map((row) => this.#line(row)).join("");
    this.size += text.length;
    this.#parts.push(text);
  }

  finish() {
    return this.#parts;
  }
}
