// A query as code for sheafdb, the command line and curl. The key stays in the environment.

import { tokensOf } from "../query/expression.js";
import { directoryUrl } from "../server/api.js";
import { isPrintable, jsonText, pythonCall, pythonString, shellWord } from "./quoting.js";

/** @import { Grouping } from "../query/aggregates.js" */
/** @import { Selection } from "../query/query.js" */
/** @import { Path, Shape } from "../values/types.js" */

/**
 * @typedef {object} Query
 * @property {Path} table
 * @property {Shape} shape
 * @property {Selection} selection
 * @property {Grouping} [grouping]
 */

/** @param {string[]} texts */
const pythonList = (texts) => `[${texts.map(pythonString).join(", ")}]`;

/** @param {Query} query */
export function asSheafdb({ table: [container, ...inside], selection, grouping }) {
  const { FilterExpression, OrderBy, Reverse } = selection;
  const where = FilterExpression && `where=${pythonString(FilterExpression)}`;
  const groupBy =
    Boolean(grouping?.GroupBy.length) && `group_by=${pythonList(grouping?.GroupBy ?? [])}`;
  const order = [
    OrderBy && `order_by=${pythonString(OrderBy)}`,
    Reverse && "reverse=True",
    Reverse && "missing_last=True",
  ];
  const rows = grouping
    ? pythonCall("table.aggregate", [pythonList(grouping.Aggregates), groupBy, where], "    ")
    : pythonCall("table.query", [where, ...order], "    ");
  return `import sheafdb

with sheafdb.Client(${pythonString(location.origin)}) as client:
    table = client.table(${pythonString(container)}, ${pythonString(inside.join("/"))})
    rows = ${rows}
    for row in rows:
        print(row)
`;
}

/**
 * The filter on one line. A string that a command line cannot carry becomes a bound value.
 * @param {string} filter
 */
function commandLineFilter(filter) {
  /** @type {string[]} */
  const bindings = [];
  let end = 0;
  const pieces = tokensOf(filter).map((token) => {
    const space = end > 0 && token.start > end ? " " : "";
    end = token.end;
    if (token.kind !== "string" || isPrintable(token.text)) return space + token.text;
    const name = `text${bindings.length + 1}`;
    bindings.push(`${name}=${jsonText(token.text.slice(1, -1))}`);
    return `${space}:${name} `;
  });
  return { text: pieces.join("").trimEnd(), bindings };
}

/**
 * Double quotes read better around a filter's single ones, where they are as safe.
 * @param {string} name
 * @param {string} value
 */
function flag(name, value) {
  const word = value.includes("'") && !/["$`\\!]/.test(value) ? `"${value}"` : shellWord(value);
  return `--${name}${value.startsWith("-") ? "=" : " "}${word}`;
}

/** @param {Query} query */
export function asSheaf({
  table,
  selection: { FilterExpression = "", OrderBy, Reverse },
  grouping,
}) {
  const { text, bindings } = commandLineFilter(FilterExpression);
  const lines = [
    `V3IO_API=${shellWord(location.origin)} sheaf query ${shellWord(table.join("/"))}`,
    text && flag("filter", text),
    ...bindings.map((binding) => flag("value", binding)),
    OrderBy && `${flag("order-by", OrderBy)}${Reverse ? " --reverse --missing-last" : ""}`,
    grouping?.Aggregates.map((it) => flag("aggregate", it)).join(" "),
    grouping?.GroupBy.length && flag("group-by", grouping.GroupBy.join(",")),
  ];
  return `${lines.filter(Boolean).join(" \\\n  ")}\n`;
}

/** @param {Query} query */
export const asCurl = ({ table, selection, grouping }) =>
  `curl ${shellWord(location.origin + directoryUrl(table))} \\
  -H "X-v3io-session-key: $V3IO_ACCESS_KEY" \\
  -H 'X-v3io-function: Query' -H 'X-Sheaf-Types: all' \\
  -d ${shellWord(jsonText({ ...selection, ...grouping }))}
`;
