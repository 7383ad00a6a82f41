// Exact arithmetic on numbers as text.

/**
 * The digits as an integer, and how many of them follow the point.
 * @param {string} text Finite.
 * @returns {[bigint, number]}
 */
function scaled(text) {
  const [mantissa, exponent = 0] = text.toLowerCase().split("e");
  const [whole, fraction = ""] = mantissa.split(".");
  const [digits, scale] = [BigInt(whole + fraction), fraction.length - Number(exponent)];
  return scale < 0 ? [digits * 10n ** BigInt(-scale), 0] : [digits, scale];
}

/**
 * @param {bigint} digits
 * @param {number} scale
 */
function unscaled(digits, scale) {
  const text = `${digits < 0 ? -digits : digits}`.padStart(scale + 1, "0");
  const point = text.length - scale;
  const fraction = `.${text.slice(point)}`.replace(/\.?0*$/, "");
  return `${digits < 0 ? "-" : ""}${text.slice(0, point)}${fraction}`;
}

/**
 * @param {string} a
 * @param {string} b
 * @returns {[bigint, bigint, number]}
 */
function aligned(a, b) {
  const [[left, leftScale], [right, rightScale]] = [scaled(a), scaled(b)];
  const scale = Math.max(leftScale, rightScale);
  return [
    left * 10n ** BigInt(scale - leftScale),
    right * 10n ** BigInt(scale - rightScale),
    scale,
  ];
}

/**
 * @param {string} a
 * @param {string} b
 */
export function addExactly(a, b) {
  const [left, right, scale] = aligned(a, b);
  return unscaled(left + right, scale);
}

/** @param {string} text A number as the server prints it, "inf" and "nan" included. */
export const nearestDouble = (text) => Number(text.replace("inf", "Infinity"));

/**
 * @param {string} a
 * @param {string} b
 */
export function compareNumbers(a, b) {
  const [first, second] = [nearestDouble(a), nearestDouble(b)];
  if (first !== second) return Math.sign(first - second);
  if (a === b || !Number.isFinite(first)) return 0;
  const [left, right] = aligned(a, b);
  return Math.sign(Number(left - right));
}

/** @param {string} stamp Seconds, a colon, and nanoseconds, each with its own sign. */
export function secondsText(stamp) {
  const [seconds, nanos] = stamp.split(":").map(BigInt);
  return unscaled(seconds * 10n ** 9n + nanos, 9);
}
