// Text as a literal of a shell, of JSON or of Python. Only printable ASCII and letters stay as they
// are, since a terminal may act on what else is pasted into it.

const UNPRINTABLE = /[^ -~\p{L}\p{N}]/gu;

/** @param {string} text */
export const isPrintable = (text) => text.search(UNPRINTABLE) < 0;

/** @param {string} text */
export const shellWord = (text) =>
  /^[\w/.:,=@+-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;

/**
 * @param {number} code
 * @param {number} digits
 */
const hex = (code, digits) => code.toString(16).padStart(digits, "0");

/** @param {string} character */
const jsonEscape = (character) =>
  character
    .split("")
    .map((unit) => `\\u${hex(unit.charCodeAt(0), 4)}`)
    .join("");

/** @param {unknown} value */
export const jsonText = (value) => JSON.stringify(value).replace(UNPRINTABLE, jsonEscape);

/** @param {string} text */
export const pythonString = (text) =>
  JSON.stringify(text).replace(UNPRINTABLE, (character) =>
    character.length > 1 ? `\\U${hex(character.codePointAt(0) ?? 0, 8)}` : jsonEscape(character),
  );

/**
 * A call on one line, or else with a line for each argument.
 * @param {string} callee
 * @param {(string | false | undefined)[]} args
 */
export function pythonCall(callee, args, indent = "") {
  const given = args.filter(Boolean);
  const line = `${callee}(${given.join(", ")})`;
  if (indent.length + line.length <= 64) return line;
  return `${callee}(\n${given.map((it) => `${indent}    ${it},\n`).join("")}${indent})`;
}
