// Numbers, times and bytes as text, and back. None passes through a JavaScript number or Date that
// could round it. Each parser throws an Error that says what to write instead.

export const INTEGER = /^-?\d+$/;
const DECIMAL = /^-?(?=\.?\d)(\d*)\.?(\d*)(?:e([+-]?\d+))?$/i;
const NOT_FINITE = /^-?(inf|nan)$/i;
const BASE64 = /^[A-Za-z0-9+/]*={0,2}$/;
const ISO_TIME =
  /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d)?)(?:(?<=:\d\d:\d\d)\.(\d{1,9}))?(Z|[+-]\d\d:\d\d)?)?$/;
// The years 0 to 9999.
const FIRST_ISO_SECOND = -62167219200;
const LAST_ISO_SECOND = 253402300799;

/**
 * @param {unknown} holds
 * @param {string} what
 * @returns {asserts holds}
 */
export function expect(holds, what) {
  if (!holds) throw new Error(`Write ${what}.`);
}

/** @param {string} text */
export const fitsInt = (text) =>
  INTEGER.test(text) && BigInt.asIntN(64, BigInt(text)) === BigInt(text);

/** @param {string} text */
export function checkedInt(text) {
  expect(fitsInt(text), "a whole number that fits in 64 bits");
  return text;
}

/** @param {string} text */
export function checkedDouble(text) {
  expect(DECIMAL.test(text) || NOT_FINITE.test(text), "a number such as 2.5, 1e-07, inf or nan");
  return INTEGER.test(text) ? `${text}.0` : text;
}

/** @param {string} text */
export function checkedDecimal(text) {
  expect(DECIMAL.test(text), "a number such as 19.99");
  return text;
}

/** @param {string} text */
export function checkedBase64(text) {
  expect(text.length % 4 === 0 && BASE64.test(text), "padded base64");
  return text;
}

/** @param {string} text */
export function checkedUnicode(text) {
  expect(!/\p{Surrogate}/u.test(text), "both halves of a surrogate pair, or neither");
  return text;
}

/**
 * One spelling for each magnitude.
 * @param {string} text
 */
function normalForm(text) {
  const [, whole, fraction, exponent = 0] = DECIMAL.exec(text) ?? [];
  if (whole === undefined) return text;
  const digits = (whole + fraction).replace(/^0+/, "");
  const scale = digits.length - fraction.length + Number(exponent);
  return digits && `${digits.replace(/0+$/, "")}e${scale}`;
}

/**
 * Whether the nearest double prints as the same number.
 * @param {string} text
 */
export const doubleKeeps = (text) => normalForm(text) === normalForm(String(Number(text)));

/** @param {string} text */
export const isDate = (text) =>
  /^\d{4}-\d\d-\d\d$/.test(text) && Boolean(new Date(text).toJSON()?.startsWith(text));

/** @param {string} stamp Seconds, a colon, and nanoseconds. */
export function timeText(stamp) {
  const [seconds, nanos] = stamp.split(":");
  if (+seconds < FIRST_ISO_SECOND || +seconds > LAST_ISO_SECOND) return stamp;
  const fraction = `.${nanos.padStart(9, "0")}`.replace(/\.?0*$/, "");
  return `${new Date(+seconds * 1000).toISOString().slice(0, 19)}${fraction}Z`;
}

/** @param {string} text In UTC, unless it has a zone. */
export function parseTime(text) {
  if (/^-?\d+:\d{1,9}$/.test(text)) return text;
  const [, day, clock = "00:00", fraction = "", zone = "Z"] = ISO_TIME.exec(text) ?? [];
  const time = Date.parse(`${day}T${clock}${zone}`);
  // A Date would take 30 February for a day in March.
  const isDay = new Date(`${day}T${clock}Z`).toJSON()?.startsWith(day);
  expect(isDay && !Number.isNaN(time), "a time such as 2024-05-06T07:08:09.5Z");
  return `${time / 1000}:${+fraction.padEnd(9, "0")}`;
}

/**
 * Null unless the bytes are UTF-8 text, whose last character may be cut short.
 * @param {AllowSharedBufferSource} start
 */
export function asText(start) {
  try {
    const text = new TextDecoder("utf-8", { fatal: true }).decode(start, { stream: true });
    return text.includes("\0") ? null : text;
  } catch {
    return null;
  }
}
