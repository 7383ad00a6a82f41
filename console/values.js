// Attribute values as text, and back. No value passes through a JavaScript number or Date that
// could round it.

import { bytes, oneLine } from "./format.js";

/** @import { Value } from "./api.js" */
/** @typedef {keyof typeof PARSERS} Type */

const INTEGER = /^-?\d+$/;
const DOUBLE = /^-?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|nan)$/i;
const BASE64 = /^[A-Za-z0-9+/]*={0,2}$/;
const ISO_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d:\d\d)(?:\.(\d{1,9}))?Z)?$/;
// The years 0 to 9999.
const FIRST_ISO_SECOND = -62167219200;
const LAST_ISO_SECOND = 253402300799;

/** @param {string} stamp Seconds, a colon, and nanoseconds. */
function timeText(stamp) {
  const [seconds, nanos] = stamp.split(":");
  if (+seconds < FIRST_ISO_SECOND || +seconds > LAST_ISO_SECOND) return stamp;
  const fraction = `.${nanos.padStart(9, "0")}`.replace(/\.?0*$/, "");
  return `${new Date(+seconds * 1000).toISOString().slice(0, 19)}${fraction}Z`;
}

/** @param {string} text */
function parseTime(text) {
  if (/^-?\d+:\d{1,9}$/.test(text)) return text;
  const [, day, clock = "00:00:00", fraction = ""] = ISO_TIME.exec(text) ?? [];
  const time = new Date(`${day}T${clock}Z`);
  // A Date would take 30 February for a day in March.
  expect(time.toJSON()?.startsWith(day), "a time such as 2024-05-06T07:08:09.5Z");
  return `${time.getTime() / 1000}:${+fraction.padEnd(9, "0")}`;
}

/** @param {string} text */
function parseJsonString(text) {
  let value;
  try {
    value = JSON.parse(text);
  } catch {
    // The advice below says more than the parser's.
  }
  expect(typeof value === "string", "a string in double quotes, with JSON's escapes");
  expect(!/\p{Surrogate}/u.test(value), "both halves of a surrogate pair, or neither");
  return value;
}

/**
 * @param {unknown} holds
 * @param {string} what
 */
function expect(holds, what) {
  if (!holds) throw new Error(`Write ${what}.`);
}

/** @satisfies {Record<string, (text: string) => Value>} */
const PARSERS = {
  string: (text) => ({ S: text }),
  // A text box cannot hold a carriage return, and hides other control characters.
  "JSON string": (text) => ({ S: parseJsonString(text) }),
  int: (text) => {
    const fits = INTEGER.test(text) && BigInt.asIntN(64, BigInt(text)) === BigInt(text);
    expect(fits, "a whole number that fits in 64 bits");
    return { N: text };
  },
  double: (text) => {
    expect(DOUBLE.test(text), "a number such as 2.5, 1e-07, inf or nan");
    return { N: INTEGER.test(text) ? `${text}.0` : text };
  },
  bool: (text) => {
    expect(text === "true" || text === "false", "true or false");
    return { BOOL: text === "true" };
  },
  timestamp: (text) => ({ TS: parseTime(text) }),
  blob: (text) => {
    expect(text.length % 4 === 0 && BASE64.test(text), "padded base64");
    return { B: text };
  },
};

export const TYPES = /** @type {Type[]} */ (Object.keys(PARSERS));

/**
 * Throws an Error that says what to write instead.
 * @param {Type} type
 * @param {string} text
 * @returns {Value}
 */
export const parseValue = (type, text) => PARSERS[type](type === "string" ? text : text.trim());

/**
 * The inverse of parseValue.
 * @param {Value} value
 * @returns {{type: Type, text: string}}
 */
export function spell(value) {
  if ("N" in value) return { type: INTEGER.test(value.N) ? "int" : "double", text: value.N };
  if ("BOOL" in value) return { type: "bool", text: String(value.BOOL) };
  if ("TS" in value) return { type: "timestamp", text: timeText(value.TS) };
  if ("B" in value) return { type: "blob", text: value.B };
  if (/[^\t\n -\uffff]/.test(value.S))
    return { type: "JSON string", text: JSON.stringify(value.S) };
  return { type: "string", text: value.S };
}

/**
 * The first elements of an array, or the size of another blob.
 * docs/reference/expressions.md has the layout.
 * @param {string} base64
 */
function blobSummary(base64) {
  const size = (base64.length / 4) * 3 - base64.slice(-2).replace(/[^=]/g, "").length;
  const start = Uint8Array.from(atob(base64.slice(0, 108)), (c) => c.charCodeAt(0));
  const view = new DataView(start.buffer);
  const [magic, , length, kind] = size < 16 ? [] : new Uint32Array(start.buffer, 0, 4);
  const isArray = magic === 11223344 && length === size - 16 && (kind === 259 || kind === 261);
  if (!isArray) return `blob of ${bytes(size)}`;
  const elements = [];
  for (let at = 16; at + 8 <= start.length; at += 8) {
    elements.push(kind === 259 ? view.getBigInt64(at, true) : view.getFloat64(at, true));
  }
  return `[${elements.join(", ")}${size > start.length ? ", …" : ""}]`;
}

/**
 * One short line, for a grid.
 * @param {Value} value
 */
export function summary(value) {
  if ("S" in value) return oneLine(value.S);
  if ("B" in value) return blobSummary(value.B);
  return spell(value).text.replace("T00:00:00Z", "");
}

/**
 * The text of a string or a number, such as a system attribute.
 * @param {Value | undefined} value
 */
export const plain = (value) => (value ? String(Object.values(value)[0]) : "");
