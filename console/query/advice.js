// Says why a valid filter, or a part of it, cannot match. The server only gives no rows for these.

import { oneLine } from "../values/format.js";
import { isDate } from "../values/scalars.js";
import { compareValues, parseValue, plain } from "../values/values.js";
import { familyOf, gatherEvidence } from "./evidence.js";
import {
  boundOf,
  COMPARISONS,
  conjunctsOf,
  parseFilter,
  spellName,
  spellValue,
  termsIn,
} from "./expression.js";
import { sampleOf } from "./query.js";
import { nearest } from "./spelling.js";

/** @import { Item, Path, Shape } from "../values/types.js" */
/** @import { Type } from "../values/values.js" */
/** @import { Evidence, Family } from "./evidence.js" */
/** @import { Term } from "./expression.js" */

/**
 * A place in a filter, what is wrong there, and perhaps the text to put in its stead.
 * @typedef {{start: number, end: number, advice: string, fix?: string}} Mistake
 */

/** @type {Record<Family, [string, string]>} How one is called, and several. */
const NOUNS = {
  text: ["text", "text"],
  number: ["a number", "numbers"],
  bool: ["true or false", "true or false"],
  time: ["a time", "times"],
  blob: ["a blob", "blobs"],
  null: ["a null", "nulls"],
  document: ["a document", "documents or arrays"],
};
/** @type {Partial<Record<Family, Type[]>>} What to read a literal's text as, to get one. */
const READINGS = {
  text: ["string"],
  number: ["int", "decimal"],
  bool: ["bool"],
  time: ["timestamp"],
};
const ARITHMETIC = ["+", "-", "*", "/", "|", "^", "&", "<<", ">>", "~"];
const SEARCHES = ["starts", "ends", "contains"];
const LISTED_COLUMNS = 12;

/** @param {string} text */
const quoted = (text) => `“${oneLine(text, 60)}”`;

/**
 * The literal of that family which the text spells, if any.
 * @param {string} text
 * @param {Family} family
 */
export function literalFor(text, family) {
  for (const type of READINGS[family] ?? []) {
    try {
      const value = parseValue(type, family === "bool" ? text.toLowerCase() : text);
      return "DEC" in value ? value.DEC : spellValue(value);
    } catch {
      // The next type may read it.
    }
  }
  return undefined;
}

class Adviser {
  /**
   * @param {string} filter
   * @param {Evidence} evidence
   * @param {boolean} hasRows
   */
  constructor(filter, evidence, hasRows) {
    this.filter = filter;
    this.evidence = evidence;
    this.hasRows = hasRows;
  }

  /** @param {Term} term */
  #source = ({ start, end }) => this.filter.slice(start, end);

  /** @param {Term} term */
  #sighting = ({ op, name = "" }) =>
    op === "name" ? this.evidence.attributes.get(name) : undefined;

  /**
   * None if they are not known. A date without quotes is a subtraction, and so a number.
   * @param {Term} term
   * @returns {Family[]}
   */
  #families(term) {
    if (isDate(this.#source(term))) return ["number"];
    return term.value ? [familyOf(term.value)] : [...(this.#sighting(term)?.families ?? [])];
  }

  /**
   * @param {Term} term A name that no item has.
   * @param {Term | undefined} parent
   * @returns {Mistake}
   */
  #unknownName(term, parent) {
    const { name = "", start, end } = term;
    const { columns } = this.evidence;
    const whole = columns.find(
      (it) => it.length > name.length && this.filter.startsWith(it, start),
    );
    if (whole) {
      const advice = `A name like ${quoted(whole)} needs backticks.`;
      return { start, end: start + whole.length, advice, fix: spellName(whole) };
    }
    const isTested = parent && [...COMPARISONS, "in", ...SEARCHES].includes(parent.op);
    const other = isTested ? parent.args.find((it) => it !== term) : undefined;
    if (parent && other && /^(null|none)$/i.test(name) && /^[=!]=$/.test(parent.op)) {
      const test = `${parent.op === "!=" ? "NOT " : ""}isnull(${this.#source(other)})`;
      const advice =
        "Test for a stored null with isnull(), and for an absent attribute with exists().";
      return { ...parent, advice, fix: test };
    }
    const lack = `${this.#sighting(term)?.absence} has an attribute ${quoted(name)}.`;
    const near = nearest(
      name,
      columns.filter((column) => column !== other?.name),
    );
    const isStored = other && this.#sighting(other)?.values.some((it) => plain(it) === name);
    if (near && !isStored) {
      return { start, end, advice: `${lack} Did you mean ${quoted(near)}?`, fix: spellName(near) };
    }
    if (other?.op === "name" && (other.start < start || !this.#sighting(other)?.absence)) {
      return {
        start,
        end,
        advice: `${lack} If it is text, put it in quotes.`,
        fix: spellValue({ S: name }),
      };
    }
    const listed = columns.slice(0, LISTED_COLUMNS).map((column) => oneLine(column, 60));
    const rest = columns.length > LISTED_COLUMNS ? " and more" : "";
    return {
      start,
      end,
      advice: listed.length ? `${lack} There are ${listed.join(", ")}${rest}.` : lack,
    };
  }

  /**
   * @param {string} op
   * @param {Term} left An attribute, if either side is one.
   * @param {Term} right
   * @returns {Mistake | undefined}
   */
  #comparison(op, left, right) {
    const [held, given] = [this.#families(left), this.#families(right)];
    const text = right.value && "S" in right.value ? right.value.S : this.#source(right);
    const [subject, object] = [
      quoted(left.name ?? this.#source(left)),
      oneLine(this.#source(right), 60),
    ];
    if (left.value && right.value) {
      if (!this.evidence.columns.includes(plain(left.value))) return undefined;
      const advice = "Quotes make this text, and not an attribute's name.";
      return { ...left, advice, fix: spellName(plain(left.value)) };
    }
    if (held.length && given.length && !given.some((family) => held.includes(family))) {
      const where =
        left.op === "name" && !this.#sighting(left)?.type ? " in a sample of the items" : "";
      const holds = `${subject} holds ${held.map((family) => NOUNS[family][1]).join(" and ")}${where}`;
      const is = isDate(object) ? "a subtraction" : NOUNS[given[0]][0];
      const time =
        held[0] === "time" ? " A filter spells a time as seconds:nanoseconds since 1970." : "";
      const advice = `${holds}, but ${object} is ${is}, and the two never match.${time}`;
      return { ...right, advice, fix: right.op === "name" ? undefined : literalFor(text, held[0]) };
    }
    if (text === "nan" && given[0] === "number" && op !== "!=") {
      return { ...right, advice: "Nothing equals nan, or is above or below it. Use isnan()." };
    }
    const seen = this.#sighting(left);
    if (!seen || !right.value || given[0] !== "text") return undefined;
    const isExact = op === "==" || op === "in";
    if (seen.type === "date" && (isExact ? !isDate(text) : !/^\d{4}(-|$)/.test(text))) {
      return { ...right, advice: `${subject} holds dates, which are text such as '2024-05-06'.` };
    }
    const loosely = (/** @type {string} */ it) => it.trim().toLowerCase();
    const alike = seen.values.filter((it) => "S" in it && loosely(it.S) === loosely(text));
    if (this.hasRows || !isExact || !alike.length || alike.some((it) => plain(it) === text))
      return undefined;
    const advice = `Text must match in case and spaces too, and an item has ${quoted(plain(alike[0]))}.`;
    return { ...right, advice, fix: spellValue(alike[0]) };
  }

  /**
   * @param {Term} term
   * @param {Term} [parent]
   * @returns {(Mistake | undefined)[]}
   */
  #own(term, parent) {
    const { op, args } = term;
    if (this.#sighting(term)?.absence) return [this.#unknownName(term, parent)];
    if (COMPARISONS.includes(op) || op === "in") {
      const [left, ...others] =
        op !== "in" && args[0].op !== "name" && args[1].op === "name" ? args.toReversed() : args;
      return others.map((right) => this.#comparison(op, left, right));
    }
    if (SEARCHES.includes(op)) {
      const fitting = op === "contains" ? ["text", "document"] : ["text"];
      const held = this.#families(args[0]);
      if (!held.length || held.some((family) => fitting.includes(family))) return [];
      const advice = `${op}() searches text, but ${quoted(this.#source(args[0]))} holds ${NOUNS[held[0]][1]}.`;
      return [{ ...term, advice }];
    }
    if (parent && !["and", "or", "not"].includes(parent.op)) return [];
    const families = this.#families(term);
    if (!ARITHMETIC.includes(op) && (!families.length || families.includes("bool"))) return [];
    return [{ ...term, advice: "This is a value, and not a test. Compare it with something." }];
  }

  /**
   * @param {Term} term
   * @param {Term} [parent]
   * @returns {Mistake[]}
   */
  inside(term, parent) {
    const own = this.#own(term, parent).flatMap((mistake) => mistake ?? []);
    return [...own, ...term.args.flatMap((argument) => this.inside(argument, term))];
  }

  /**
   * The first two terms that no value can both meet.
   * @param {Term} root
   * @returns {Mistake[]}
   */
  contradiction(root) {
    /** @type {Map<string, {low?: Term, high?: Term}>} The latest bounds of each attribute. */
    const bounds = new Map();
    for (const term of conjunctsOf(root)) {
      const bound = boundOf(term);
      if (!bound || bound.op === "!=") continue;
      const { low, high } = bounds.get(bound.name) ?? {};
      const [isLow, isHigh] = [!bound.op.startsWith("<"), !bound.op.startsWith(">")];
      const rival =
        (isLow && excludes(term, high) && high) || (isHigh && excludes(low, term) && low);
      if (rival) {
        const advice = `No value meets both this and ${oneLine(this.#source(rival), 60)}. Did you mean OR?`;
        return [{ ...term, advice }];
      }
      bounds.set(bound.name, { low: isLow ? term : low, high: isHigh ? term : high });
    }
    return [];
  }
}

/**
 * Whether nothing lies between a lower bound and an upper one.
 * @param {Term | undefined} lower
 * @param {Term | undefined} upper
 */
function excludes(lower, upper) {
  const [low, high] = [lower && boundOf(lower), upper && boundOf(upper)];
  if (!low || !high || familyOf(low.value) !== familyOf(high.value)) return false;
  const order = compareValues(low.value, high.value);
  return order > 0 || (order === 0 && (low.op === ">" || high.op === "<"));
}

/**
 * @param {Path} table
 * @param {Shape} shape
 * @param {string} filter One that the server has accepted.
 * @param {Item[] | boolean} found Its rows, or only whether it has any.
 * @param {AbortSignal} signal
 * @returns {Promise<Mistake[]>}
 */
export async function adviceOn(table, shape, filter, found, signal) {
  const root = parseFilter(filter);
  if (!root) return [];
  const rows = Array.isArray(found) ? found : found ? await sampleOf(table, signal) : [];
  const terms = termsIn(root);
  // Whoever asks whether an attribute exists expects that it may not.
  const isOptional = (/** @type {Term} */ { op }) => op === "exists" || op === "if_not_exists";
  const optional = new Set(rows.length ? terms.filter(isOptional).flatMap(termsIn) : []);
  const names = terms.flatMap(
    (term) => (term.op === "name" && !optional.has(term) && term.name) || [],
  );
  const evidence = await gatherEvidence(table, shape, names, rows, signal);
  const adviser = new Adviser(filter, evidence, rows.length > 0);
  const faults = adviser.inside(root);
  const mistakes = (faults.length ? faults : adviser.contradiction(root)).sort(
    (a, b) => a.start - b.start,
  );
  let end = 0;
  return mistakes.filter((mistake) => {
    const isApart = mistake.start >= end;
    if (isApart) end = mistake.end;
    return isApart;
  });
}
