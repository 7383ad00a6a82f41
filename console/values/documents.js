// Lists, maps and sets as JSON, and back. What JSON lacks is an object with one mark, such as
// {"$decimal": "19.99"}, as on the command line. So every value reads back as it was written.

import { arrayTypeOf, elementsOf, packArray } from "./arrays.js";
import {
  checkedBase64,
  checkedDecimal,
  checkedDouble,
  checkedUnicode,
  doubleKeeps,
  expect,
  fitsInt,
  parseTime,
  timeText,
} from "./scalars.js";

/** @import { Value } from "./types.js" */

/**
 * Parsed JSON in which each string, member names included, starts with "s", and each number is its
 * own text after an "n".
 * @typedef {string | boolean | null | Tree[] | {[name: string]: Tree}} Tree
 */

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/g;

/**
 * @param {string} text
 * @returns {Tree}
 */
export function parseTree(text) {
  let written = 0;
  /** @param {string} token */
  const tag = (token) => {
    ++written;
    return token[0] === '"' ? `"s${token.slice(1)}` : `"n${token}"`;
  };
  let tree;
  try {
    tree = JSON.parse(text.replace(STRING_OR_NUMBER, tag));
  } catch {
    throw new Error('Write JSON, such as ["a", 2] or {"city": "Oslo"}.');
  }
  // The parser keeps only the last of the members that share a name.
  expect(stringsIn(tree) === written, "each member's name once");
  return tree;
}

/**
 * @param {Tree} tree
 * @returns {number} With the names of members.
 */
function stringsIn(tree) {
  if (!tree || typeof tree !== "object") return Number(typeof tree === "string");
  const names = Array.isArray(tree) ? 0 : Object.keys(tree).length;
  return Object.values(tree).reduce(
    (/** @type {number} */ sum, part) => sum + stringsIn(part),
    names,
  );
}

/** @param {Tree} tree */
function textIn(tree) {
  expect(typeof tree === "string", "a string or a number");
  return checkedUnicode(tree.slice(1));
}

/** @param {Tree} tree */
function elementsIn(tree) {
  expect(Array.isArray(tree), "elements in brackets, such as [1, 2]");
  return tree;
}

/**
 * @param {Tree} tree
 * @returns {Value}
 */
export const listIn = (tree) => ({ L: elementsIn(tree).map(valueIn) });

/**
 * @param {Tree} tree
 * @returns {Value}
 */
export function mapIn(tree) {
  const isObject = tree && typeof tree === "object" && !Array.isArray(tree);
  expect(isObject, 'members in braces, such as {"city": "Oslo"}');
  const members = Object.entries(tree).map(([name, member]) => {
    expect(name[0] === "s", "each member's name in double quotes");
    return [textIn(name), valueIn(member)];
  });
  return { M: Object.fromEntries(members) };
}

/**
 * @param {Tree} tree
 * @returns {Value}
 */
export function setIn(tree) {
  const members = elementsIn(tree).map((member) => Object.entries(valueIn(member))[0]);
  const [tag, ...others] = new Set(members.map(([tag]) => (tag === "DEC" ? "N" : tag)));
  expect(
    ["S", "N", "B"].includes(tag) && !others.length,
    "one or more members: all strings, all numbers or all blobs",
  );
  return /** @type {Value} */ ({ [`${tag}S`]: members.map(([, text]) => text) });
}

/** @param {Tree} tree */
function floatsIn(tree) {
  const texts = elementsIn(tree).map((element) => String(Object.values(valueIn(element))[0]));
  return packArray("float array", texts);
}

/** @type {Map<string, (tree: Tree) => Value>} */
const MARKS = new Map([
  ["$time", (tree) => ({ TS: parseTime(textIn(tree)) })],
  ["$blob", (tree) => ({ B: checkedBase64(textIn(tree)) })],
  ["$double", (tree) => ({ N: checkedDouble(textIn(tree)) })],
  ["$decimal", (tree) => ({ DEC: checkedDecimal(textIn(tree)) })],
  ["$floats", floatsIn],
  ["$set", setIn],
  ["$list", listIn],
  ["$map", mapIn],
]);

/**
 * @param {string} text A number of JSON.
 * @returns {Value}
 */
function numberOf(text) {
  if (fitsInt(text)) return { N: text };
  return doubleKeeps(text) ? { N: checkedDouble(text) } : { DEC: text };
}

/**
 * @param {Tree} tree
 * @returns {Value}
 */
function valueIn(tree) {
  if (tree === null) return { NULL: true };
  if (typeof tree === "boolean") return { BOOL: tree };
  if (typeof tree === "string")
    return tree[0] === "n" ? numberOf(textIn(tree)) : { S: textIn(tree) };
  if (Array.isArray(tree)) return listIn(tree);
  const [name, ...others] = Object.keys(tree);
  const read = others.length ? undefined : MARKS.get(name?.slice(1));
  return read ? read(tree[name]) : mapIn(tree);
}

/** @param {string[]} elements */
export const bracketed = (elements) => `[${elements.join(", ")}]`;

const LINE_WIDTH = 44;

/** @typedef {(open: string, parts: string[], close: string) => string} Joiner */

/** @type {Joiner} */
const onOneLine = (open, parts, close) => `${open}${parts.join(", ")}${close}`;

/** @type {Joiner} Gives each part a line, unless all fit on one. */
function indented(open, parts, close) {
  const line = onOneLine(open, parts, close);
  if (line.length <= LINE_WIDTH) return line;
  return `${open}\n  ${parts.join(",\n").replaceAll("\n", "\n  ")}\n${close}`;
}

/**
 * The mark that a value needs inside a document, or "", and its JSON without that mark.
 * @param {Value} value
 * @param {(element: Value) => string} inner Writes the values inside it.
 * @returns {[string, string]}
 */
function markAndJson(value, inner, join = onOneLine) {
  const quote = (/** @type {string} */ text) => JSON.stringify(text);
  const array = (/** @type {string[]} */ parts) => join("[", parts, "]");
  if ("NULL" in value) return ["", "null"];
  if ("BOOL" in value) return ["", String(value.BOOL)];
  if ("S" in value) return ["", quote(value.S)];
  if ("N" in value) return /\d/.test(value.N) ? ["", value.N] : ["$double", quote(value.N)];
  if ("DEC" in value) return ["N" in numberOf(value.DEC) ? "$decimal" : "", value.DEC];
  if ("TS" in value) return ["$time", quote(timeText(value.TS))];
  if ("B" in value) return ["$blob", quote(value.B)];
  if ("F32" in value) return ["$floats", bracketed(elementsOf(value).map((N) => inner({ N })))];
  if ("SS" in value) return ["$set", array(value.SS.map(quote))];
  if ("NS" in value) return ["$set", array(value.NS)];
  if ("BS" in value) return ["$set", array(value.BS.map((B) => inner({ B })))];
  if ("L" in value) return ["", array(value.L.map(inner))];
  const names = Object.keys(value.M);
  const members = names.map((name) => `${quote(name)}: ${inner(value.M[name])}`);
  return [names.length === 1 && MARKS.has(names[0]) ? "$map" : "", join("{", members, "}")];
}

/** @param {Value} value */
function markedJson(value) {
  const [mark, json] = markAndJson(value, markedJson, indented);
  if (!mark) return json;
  return `{"${mark}": ${mark === "$decimal" ? `"${json}"` : json}}`;
}

/**
 * What listIn, mapIn or setIn reads back as the value.
 * @param {Value} value
 */
export const documentText = (value) => markAndJson(value, markedJson, indented)[1];

/**
 * For people, and not to be read back: JSON without marks.
 * @param {Value} value
 * @returns {string}
 */
export const plainJson = (value) => markAndJson(value, plainJson)[1];

/**
 * As `sheaf query --format jsonl` writes a value: a mark stays only where plain JSON would mislead.
 * @param {Value} value
 * @returns {string}
 */
export function exportedJson(value) {
  if ("B" in value && arrayTypeOf(value)) {
    const isReal = arrayTypeOf(value) === "double array";
    const elements = elementsOf(value).map((text) => (isReal ? checkedDouble(text) : text));
    return bracketed(elements.map((N) => exportedJson({ N })));
  }
  const [mark, json] = markAndJson(value, exportedJson);
  return ["", "$decimal", "$set", "$floats"].includes(mark) ? json : `{"${mark}": ${json}}`;
}
