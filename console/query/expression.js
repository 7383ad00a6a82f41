// Reads a filter into a tree, to explain it and to translate it. The language is that of
// docs/reference/expressions.md, and only the server judges whether a filter is valid.

import { plain } from "../values/values.js";

/** @import { Value } from "../values/types.js" */

/**
 * @typedef {object} Term
 * @property {string} op "literal", "name", ".", "[]", or an operator or function in lower case.
 * @property {Term[]} args
 * @property {number} start Where it stands in the filter, without any parentheses around it.
 * @property {number} end
 * @property {string} [name] Of an attribute, or of the entry that "." takes.
 * @property {Value} [value] A literal's.
 */
/** @typedef {{kind: string, text: string, start: number, end: number}} Token */

const TOKEN =
  /(?<string>'[^']*'|"[^"]*")|(?<quoted>`[^`]*`)|(?<time>\d+:-?\d+)|(?<number>(?:\d+(?:\.(?!\.)\d*)?|\.\d+)(?:e[+-]?\d+)?)|(?<word>[a-z_]\w*)|(?<sign>[=!<>]=|<<|>>|\.\.|\S)/gi;
const KEYWORD = /^(and|or|not|in|set|remove|true|false|inf|nan)$/i;

export const COMPARISONS = ["==", "!=", "<", "<=", ">", ">="];
/** The binary operators, from the loosest. */
const LEVELS = [
  ["or"],
  ["and"],
  [...COMPARISONS, "in"],
  ["|"],
  ["^"],
  ["&"],
  ["<<", ">>"],
  ["+", "-"],
  ["*", "/"],
];
const NOT_LEVEL = 2;

/**
 * @param {string} filter
 * @returns {Token[]}
 */
export const tokensOf = (filter) =>
  [...filter.matchAll(TOKEN)].map(({ 0: text, index: start, groups = {} }) => ({
    kind: Object.keys(groups).find((kind) => groups[kind]) ?? "",
    text,
    start,
    end: start + text.length,
  }));

/**
 * The value of a call or an operator that only spells a constant.
 * @param {string} op
 * @param {Term[]} args
 * @returns {Value | undefined}
 */
function constantOf(op, args) {
  const value = args.length === 1 ? args[0].value : undefined;
  if (op === "null") return { NULL: true };
  if (op === "+" && args.length === 2 && args.every((it) => it.value && "S" in it.value)) {
    return { S: args.map((it) => plain(it.value)).join("") };
  }
  if (!value) return undefined;
  if (op === "blob") return { B: plain(value) };
  if (op === "decimal") return { DEC: plain(value) };
  if (op !== "-" || !/^[\d.i]/.test(plain(value))) return undefined;
  return "N" in value ? { N: `-${value.N}` } : "TS" in value ? { TS: `-${value.TS}` } : undefined;
}

class Parser {
  #tokens;
  #next = 0;

  /** @param {string} filter */
  constructor(filter) {
    this.#tokens = tokensOf(filter);
  }

  whole() {
    const term = this.#level(0);
    if (this.#next < this.#tokens.length) throw new SyntaxError();
    return term;
  }

  /** @param {string[]} texts Takes the next token if it is one of these, and returns it. */
  #take(...texts) {
    const text = this.#tokens[this.#next]?.text.toLowerCase();
    if (!texts.includes(text)) return "";
    ++this.#next;
    return text;
  }

  /**
   * The term that reaches from a token up to here.
   * @param {number} first
   * @param {string} op
   * @param {Term[]} args
   * @param {Partial<Term>} [more]
   * @returns {Term}
   */
  #term(first, op, args, more) {
    const place = { start: this.#tokens[first].start, end: this.#tokens[this.#next - 1].end };
    const value = constantOf(op, args);
    return value ? { op: "literal", args: [], value, ...place } : { op, args, ...place, ...more };
  }

  /** @param {string} close */
  #listUntil(close) {
    const terms = [];
    while (!this.#take(close)) {
      terms.push(this.#level(0));
      this.#take(",", "..");
    }
    return terms;
  }

  /** @type {(level: number) => Term} */
  #level(level) {
    const first = this.#next;
    if (level === LEVELS.length) {
      const sign = this.#take("-", "+", "~");
      return sign ? this.#term(first, sign, [this.#level(level)]) : this.#path();
    }
    if (level === NOT_LEVEL && this.#take("not"))
      return this.#term(first, "not", [this.#level(level)]);
    let left = this.#level(level + 1);
    for (let op = this.#take(...LEVELS[level]); op; op = this.#take(...LEVELS[level])) {
      const right =
        op === "in" && this.#take("(") ? this.#listUntil(")") : [this.#level(level + 1)];
      const joined = (op === "and" || op === "or") && left.op === op ? left.args : [left];
      left = this.#term(first, op, [...joined, ...right]);
    }
    return left;
  }

  #path() {
    const first = this.#next;
    let term = this.#primary();
    for (let step = this.#take(".", "["); step; step = this.#take(".", "[")) {
      term =
        step === "["
          ? this.#term(first, "[]", [term, ...this.#listUntil("]")])
          : this.#term(first, ".", [term], {
              name: this.#tokens[this.#next++].text.replaceAll("`", ""),
            });
    }
    return term;
  }

  #primary() {
    const first = this.#next;
    if (this.#take("(")) return this.#listUntil(")")[0];
    const { kind, text } = this.#tokens[this.#next++];
    const word = text.toLowerCase();
    const literal = (/** @type {Value} */ value) => this.#term(first, "literal", [], { value });
    if (kind === "string") return literal({ S: text.slice(1, -1) });
    if (kind === "time") return literal({ TS: text });
    if (kind === "number" || word === "inf" || word === "nan") return literal({ N: word });
    if (word === "true" || word === "false") return literal({ BOOL: word === "true" });
    if (kind === "sign") throw new SyntaxError();
    if (kind === "word" && this.#take("(")) return this.#term(first, word, this.#listUntil(")"));
    return this.#term(first, "name", [], { name: text.replaceAll("`", "") });
  }
}

/**
 * Null for a filter that is blank or malformed.
 * @param {string} filter
 */
export function parseFilter(filter) {
  try {
    return new Parser(filter).whole() ?? null;
  } catch {
    return null;
  }
}

/**
 * A term and all those inside it.
 * @param {Term} term
 * @returns {Term[]}
 */
export const termsIn = (term) => [term, ...term.args.flatMap(termsIn)];

/**
 * The terms that must all hold.
 * @param {Term | null} term
 * @returns {Term[]}
 */
export const conjunctsOf = (term) =>
  !term ? [] : term.op === "and" ? term.args.flatMap(conjunctsOf) : [term];

/** @param {string} comparison The one that holds with its sides swapped. */
export const turned = (comparison) =>
  comparison.replace(/[<>]/, (sign) => (sign === "<" ? ">" : "<"));

/**
 * A comparison of an attribute with a literal, turned so that the attribute comes first.
 * @param {Term} term
 */
export function boundOf({ op, args }) {
  if (!COMPARISONS.includes(op)) return undefined;
  const isTurned = args[0].op !== "name";
  const [{ op: kind, name = "" }, { value }] = isTurned ? args.toReversed() : args;
  return kind === "name" && value ? { name, op: isTurned ? turned(op) : op, value } : undefined;
}

/** @param {string} filter The columns that it tests with == or IN, and so an index could find. */
export function fixedColumns(filter) {
  const names = conjunctsOf(parseFilter(filter)).flatMap((term) => {
    if (term.op === "in") return term.args[0].op === "name" ? (term.args[0].name ?? []) : [];
    return (term.op === "==" && boundOf(term)?.name) || [];
  });
  return [...new Set(names)].filter((name) => !name.startsWith("__"));
}

/** @param {string} name An attribute's, as a filter spells it. */
export const spellName = (name) =>
  /^[a-z_]\w*$/i.test(name) && !KEYWORD.test(name) ? name : `\`${name}\``;

/**
 * A scalar as a filter spells it. A string has no escapes, so one with both kinds of quote is
 * joined from pieces.
 * @param {Value} value
 */
export function spellValue(value) {
  const text = plain(value);
  if ("B" in value) return `blob('${text}')`;
  if ("DEC" in value) return `decimal('${text}')`;
  if (!("S" in value)) return text;
  const pieces = text.includes('"') ? text.split(/('+)/).filter(Boolean) : [text];
  return pieces.map((piece) => (piece.includes("'") ? `"${piece}"` : `'${piece}'`)).join(" + ");
}
