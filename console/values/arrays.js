// Packed numbers as text, and back: V3IO's array blobs, whose layout is in
// docs/reference/expressions.md, and vectors of 32-bit floats.

import { checkedDouble, checkedInt, expect } from "./scalars.js";

/** @import { Value } from "./types.js" */

/** @typedef {"int array" | "double array" | "float array"} ArrayType */

const HEADER_BYTES = 16;
const [MAGIC, VERSION, INTS, DOUBLES] = [11223344, 1, 259, 261];
const FLOAT_DIGITS = 9;

/** @param {string} base64 */
export const blobSize = (base64) =>
  (base64.length / 4) * 3 - base64.slice(-2).replace(/[^=]/g, "").length;

/**
 * @param {string} base64
 * @param {number} size How many bytes to decode at most.
 */
function decode(base64, size) {
  const bytes = atob(base64.slice(0, Math.ceil(size / 3) * 4)).slice(0, size);
  return Uint8Array.from(bytes, (c) => c.charCodeAt(0)).buffer;
}

/** @param {ArrayBufferView[]} parts */
function encode(...parts) {
  const bytes = parts.flatMap(({ buffer }) => [...new Uint8Array(buffer)]);
  return btoa(bytes.map((byte) => String.fromCharCode(byte)).join(""));
}

/** @param {number} number */
export function doubleText(number) {
  if (Object.is(number, -0)) return "-0";
  return String(number).replace("Infinity", "inf").replace("NaN", "nan");
}

/** @param {number} number A float, which gets the fewest digits that read back as it. */
function floatText(number) {
  for (let digits = 1; number && digits <= FLOAT_DIGITS; ++digits) {
    const rounded = Number(number.toPrecision(digits));
    if (Math.fround(rounded) === number) return doubleText(rounded);
  }
  return doubleText(number);
}

/**
 * Undefined for a value that is no array.
 * @param {Value} value
 * @returns {ArrayType | undefined}
 */
export function arrayTypeOf(value) {
  if ("F32" in value) return "float array";
  if (!("B" in value)) return undefined;
  const size = blobSize(value.B) - HEADER_BYTES;
  if (size < 0 || size % 8) return undefined;
  const [magic, version, length, kind] = new Uint32Array(decode(value.B, HEADER_BYTES));
  if (magic !== MAGIC || version !== VERSION || length !== size) return undefined;
  return kind === INTS ? "int array" : kind === DOUBLES ? "double array" : undefined;
}

/**
 * The texts of an array's first elements.
 * @param {{B: string} | {F32: string}} array
 */
export function elementsOf(array, most = Infinity) {
  if ("F32" in array) return [...new Float32Array(decode(array.F32, 4 * most))].map(floatText);
  const bytes = decode(array.B, HEADER_BYTES + 8 * most);
  return arrayTypeOf(array) === "int array"
    ? [...new BigInt64Array(bytes, HEADER_BYTES)].map(String)
    : [...new Float64Array(bytes, HEADER_BYTES)].map(doubleText);
}

/**
 * The inverse of elementsOf.
 * @param {ArrayType} type
 * @param {string[]} texts
 * @returns {Value}
 */
export function packArray(type, texts) {
  /** @param {string} text */
  const real = (text) => {
    const number = Number(checkedDouble(text).replace(/inf/i, "Infinity"));
    const stored = type === "float array" ? Math.fround(number) : number;
    expect(Number.isFinite(stored) || !/\d/.test(text), `a smaller number than ${text}, or inf`);
    return stored;
  };
  if (type === "float array") return { F32: encode(Float32Array.from(texts, real)) };
  const isInt = type === "int array";
  const elements = isInt
    ? BigInt64Array.from(texts, (text) => BigInt(checkedInt(text)))
    : Float64Array.from(texts, real);
  const header = Uint32Array.of(MAGIC, VERSION, elements.byteLength, isInt ? INTS : DOUBLES);
  return { B: encode(header, elements) };
}
