// Translates a filter into DynamoDB's language, where that can say the same.

import { familyOf } from "../query/evidence.js";
import { COMPARISONS, turned } from "../query/expression.js";
import { secondsText } from "../values/decimals.js";
import { oneLine } from "../values/format.js";
import { plain } from "../values/values.js";
import { pythonString } from "./quoting.js";

/** @import { Term } from "../query/expression.js" */
/** @import { Value } from "../values/types.js" */

const MOST_MEMBERS = 100;

/** Its message says why the query has no such code. */
export class Inexpressible extends Error {}

/** @type {Record<string, string>} */
const FUNCTIONS = { starts: "begins_with", contains: "contains" };

/**
 * A value as boto3 takes it, and its type there. DynamoDB reads a time as its Unix seconds.
 * @param {Value} value
 * @returns {[string, string] | undefined}
 */
function pythonValue(value) {
  const text = "TS" in value ? secondsText(value.TS) : plain(value);
  if ("S" in value) return [pythonString(text), "S"];
  if ("BOOL" in value) return [value.BOOL ? "True" : "False", "BOOL"];
  if ("NULL" in value) return ["None", "NULL"];
  if ("B" in value) return [`b64decode(${pythonString(text)})`, "B"];
  if (!/\d/.test(text)) return undefined;
  return [/^-?(0|[1-9]\d*)$/.test(text) ? text : `Decimal(${pythonString(text)})`, "N"];
}

/** Every name and value goes into a placeholder, so none can be taken for a keyword. */
export class Translator {
  /** @type {Map<string, string>} The placeholder of each name. */
  names = new Map();
  /** @type {Map<string, string>} That of each value, by its Python. */
  values = new Map();
  #filter;

  /** @param {string} filter */
  constructor(filter) {
    this.#filter = filter;
  }

  /** @param {Term} term */
  #refusal = ({ start, end }) =>
    new Inexpressible(
      `DynamoDB's filters cannot say ${oneLine(this.#filter.slice(start, end), 80)}.`,
    );

  /** @param {string} name */
  #name(name) {
    const placeholder = /^[a-z]\w*$/i.test(name) ? `#${name}` : `#_${this.names.size}`;
    if (!this.names.has(name)) this.names.set(name, placeholder);
    return this.names.get(name) ?? "";
  }

  /** @param {string} python */
  #value(python) {
    if (!this.values.has(python)) this.values.set(python, `:v${this.values.size + 1}`);
    return this.values.get(python) ?? "";
  }

  /** @type {(term: Term) => string} */
  #path(term) {
    const { op, args, name = "" } = term;
    if (op === "name" && !name.startsWith("__")) return this.#name(name);
    if (op === ".") return `${this.#path(args[0])}.${this.#name(name)}`;
    const step = op === "[]" && args.length === 2 ? args[1].value : undefined;
    if (step && "S" in step) return `${this.#path(args[0])}.${this.#name(step.S)}`;
    if (step && /^\d+$/.test(plain(step))) return `${this.#path(args[0])}[${plain(step)}]`;
    throw this.#refusal(term);
  }

  /** @param {Term} term */
  #operand(term) {
    if (!term.value) return this.#path(term);
    const [python] = pythonValue(term.value) ?? [];
    if (!python) throw this.#refusal(term);
    return this.#value(python);
  }

  /**
   * DynamoDB's <> also holds for a missing attribute and for another type, and != does not.
   * @param {Term} term
   */
  #inequality(term) {
    const [path, literal] = term.args[0].value ? term.args.toReversed() : term.args;
    const [, type] = (literal.value && pythonValue(literal.value)) ?? [];
    if (!type) throw this.#refusal(term);
    const name = this.#path(path);
    return `${name} <> ${this.#operand(literal)} AND attribute_type(${name}, ${this.#value(`"${type}"`)})`;
  }

  /**
   * @param {Term} term
   * @param {string} [within] The operator that it is an operand of.
   * @returns {string}
   */
  condition(term, within = "") {
    const { op, args } = term;
    const [first, ...rest] = args;
    /** @type {(text: string, joint: string) => string} */
    const grouped = (text, joint) => (within && within !== joint ? `(${text})` : text);
    if (op === "and" || op === "or") {
      return grouped(args.map((it) => this.condition(it, op)).join(` ${op.toUpperCase()} `), op);
    }
    if (op === "not") return `NOT (${this.condition(first)})`;
    if (op === "!=") return grouped(this.#inequality(term), "and");
    if (COMPARISONS.includes(op)) {
      const isOrdered = (/** @type {Term} */ { value }) =>
        !value || /text|number|time/.test(familyOf(value));
      if (args.every((it) => it.value) || (op !== "==" && !args.every(isOrdered)))
        throw this.#refusal(term);
      const [left, right] = first.value ? [rest[0], first] : args;
      return `${this.#path(left)} ${(first.value ? turned(op) : op).replace("==", "=")} ${this.#operand(right)}`;
    }
    if (op === "in" && rest.length <= MOST_MEMBERS) {
      return `${this.#path(first)} IN (${rest.map((it) => this.#operand(it)).join(", ")})`;
    }
    if (op === "exists") return `attribute_exists(${this.#path(first)})`;
    if (op === "isnull") return `attribute_type(${this.#path(first)}, ${this.#value('"NULL"')})`;
    if (Object.hasOwn(FUNCTIONS, op))
      return `${FUNCTIONS[op]}(${this.#path(first)}, ${this.#operand(rest[0])})`;
    return `${this.#path(term)} = ${this.#value("True")}`;
  }

  /** @param {Term[]} terms All must hold. */
  conjunction = (terms) =>
    terms.map((term) => this.condition(term, terms.length > 1 ? "and" : "")).join(" AND ");
}
