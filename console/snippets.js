// A query as code to paste elsewhere. The key stays in the environment.

import { directoryUrl } from "./api.js";

/** @import { Path } from "./api.js" */

/** @param {string} text */
export const shellWord = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/**
 * JSON with only printable ASCII, which survives a terminal's line editor and is Python too, once
 * characters beyond 16 bits are spelt by `wide`.
 * @param {string} text
 * @param {(character: string) => string} wide
 */
const asciiString = (text, wide) =>
  JSON.stringify(text).replace(/[^ -~]/gu, (c) => (c.length > 1 ? wide(c) : escapeUnit(c)));

/** @param {string} unit */
const escapeUnit = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
/** @param {string} text */
const jsonString = (text) => asciiString(text, (c) => escapeUnit(c[0]) + escapeUnit(c[1]));
/** @param {string} text */
const pythonString = (text) =>
  asciiString(text, (c) => `\\U${c.codePointAt(0)?.toString(16).padStart(8, "0")}`);

/**
 * @param {Path} table
 * @param {string} filter
 */
export const asCurl = (
  table,
  filter,
) => `curl ${shellWord(location.origin + directoryUrl(table))} \\
  -H "X-v3io-session-key: $V3IO_ACCESS_KEY" -H 'X-v3io-function: Query' \\
  -d ${shellWord(`{"FilterExpression": ${jsonString(filter)}}`)}`;

/**
 * @param {Path} table
 * @param {string} filter
 */
export const asPython = (table, filter) => `import json, os
from urllib.request import Request, urlopen

url = ${pythonString(location.origin + directoryUrl(table))}
headers = {"X-v3io-function": "Query", "X-v3io-session-key": os.getenv("V3IO_ACCESS_KEY", "")}
query = {"FilterExpression": ${pythonString(filter)}}
while True:
    page = json.load(urlopen(Request(url, json.dumps(query).encode(), headers)))
    for item in page["Items"]:
        print(item)
    if page["LastItemIncluded"] == "TRUE":
        break
    query["Marker"] = page["NextMarker"]
`;
