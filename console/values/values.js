// Attribute values as text, and back, without a change of digit or type.

import { arrayTypeOf, blobSize, elementsOf, packArray } from "./arrays.js";
import { compareNumbers, secondsText } from "./decimals.js";
import {
  bracketed,
  documentText,
  listIn,
  mapIn,
  parseTree,
  plainJson,
  setIn,
} from "./documents.js";
import { bytes, oneLine } from "./format.js";
import {
  checkedBase64,
  checkedDecimal,
  checkedDouble,
  checkedInt,
  checkedUnicode,
  expect,
  INTEGER,
  isDate,
  parseTime,
  timeText,
} from "./scalars.js";

/** @import { ArrayType } from "./arrays.js" */
/** @import { Value } from "./types.js" */

/** @typedef {keyof typeof PARSERS} Type */

const SHOWN_ELEMENTS = 8;

/** @param {string} text */
function parseJsonString(text) {
  let value;
  try {
    value = JSON.parse(text);
  } catch {
    // The advice below says more than the parser's.
  }
  expect(typeof value === "string", "a string in double quotes, with JSON's escapes");
  return checkedUnicode(value);
}

/** @param {ArrayType} type */
const arrayParser = (type) => (/** @type {string} */ text) => {
  expect(text.startsWith("[") && text.endsWith("]"), "numbers in brackets, such as [1, 2]");
  const inside = text.slice(1, -1).trim();
  return packArray(type, inside ? inside.split(",").map((element) => element.trim()) : []);
};

/** @satisfies {Record<string, (text: string) => Value>} */
const PARSERS = {
  string: (text) => ({ S: checkedUnicode(text) }),
  // A text box cannot hold a carriage return, and hides other control characters.
  "JSON string": (text) => ({ S: parseJsonString(text) }),
  int: (text) => ({ N: checkedInt(text) }),
  double: (text) => ({ N: checkedDouble(text) }),
  decimal: (text) => ({ DEC: checkedDecimal(text) }),
  bool: (text) => {
    expect(text === "true" || text === "false", "true or false");
    return { BOOL: text === "true" };
  },
  timestamp: (text) => ({ TS: parseTime(text) }),
  date: (text) => {
    expect(isDate(text), "a date such as 2024-05-06");
    return { S: text };
  },
  blob: (text) => ({ B: checkedBase64(text) }),
  null: () => ({ NULL: true }),
  list: (text) => listIn(parseTree(text)),
  map: (text) => mapIn(parseTree(text)),
  set: (text) => setIn(parseTree(text)),
  "int array": arrayParser("int array"),
  "double array": arrayParser("double array"),
  "float array": arrayParser("float array"),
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
 * @param {Value} value
 * @returns {Type}
 */
export function typeOf(value) {
  if ("S" in value) return /[^\t\n -\uffff]/.test(value.S) ? "JSON string" : "string";
  if ("N" in value) return INTEGER.test(value.N) ? "int" : "double";
  if ("DEC" in value) return "decimal";
  if ("BOOL" in value) return "bool";
  if ("TS" in value) return "timestamp";
  if ("NULL" in value) return "null";
  if ("B" in value || "F32" in value) return arrayTypeOf(value) ?? "blob";
  return "L" in value ? "list" : "M" in value ? "map" : "set";
}

/**
 * The text that parseValue reads back as the value, given its type.
 * @param {Value} value
 */
export function textOf(value) {
  const type = typeOf(value);
  if ("TS" in value) return timeText(value.TS);
  if (["string", "int", "double", "blob"].includes(type)) return plain(value);
  return "B" in value || "F32" in value ? bracketed(elementsOf(value)) : documentText(value);
}

/**
 * One short line, for a grid.
 * @param {Value} value
 */
export function summary(value) {
  if ("S" in value) return oneLine(value.S);
  if ("N" in value) return value.N;
  if ("TS" in value) return timeText(value.TS).replace("T00:00:00Z", "");
  if ("B" in value && !arrayTypeOf(value)) return `blob of ${bytes(blobSize(value.B))}`;
  if (!("B" in value || "F32" in value)) return oneLine(plainJson(value));
  const elements = elementsOf(value, SHOWN_ELEMENTS + 1);
  return bracketed(elements.map((text, index) => (index < SHOWN_ELEMENTS ? text : "…")));
}

/**
 * The text of a string or a number, such as a system attribute.
 * @param {Value | undefined} value
 */
export const plain = (value) => (value ? String(Object.values(value)[0]) : "");

/**
 * Whether the server gave the same type and digits for both.
 * @param {Value | undefined} a
 * @param {Value | undefined} b
 */
export const isSameValue = (a, b) => JSON.stringify(a) === JSON.stringify(b);

/**
 * The order of an index: by type, then by value, and what is no scalar comes last.
 * @param {Value | undefined} a
 * @param {Value | undefined} b
 */
export function compareValues(a, b) {
  const rank = rankOf(a) - rankOf(b);
  if (rank || !a || !b || !isScalar(a)) return rank;
  const [left, right] = [plain(a), plain(b)];
  if ("N" in a || "DEC" in a) return compareNumbers(left, right);
  if ("TS" in a) return compareNumbers(secondsText(left), secondsText(right));
  const [first, second] = "B" in a ? [atob(left), atob(right)] : [left, right];
  return first < second ? -1 : Number(first > second);
}

const RANKS = new Map(Object.entries({ B: 0, S: 1, N: 2, DEC: 2, TS: 3, BOOL: 4 }));

/** @param {Value | undefined} value */
export const isScalar = (value) => rankOf(value) < RANKS.size;

/** @param {Value | undefined} value */
function rankOf(value) {
  const isMissing = !value || ("N" in value && value.N.endsWith("nan"));
  return (isMissing ? undefined : RANKS.get(Object.keys(value)[0])) ?? RANKS.size;
}
