// A query as code for boto3, which reaches a table through the DynamoDB API.

import { familyOf } from "../query/evidence.js";
import { boundOf, conjunctsOf, parseFilter, termsIn } from "../query/expression.js";
import { identity, isServersOwn } from "../server/identity.js";
import { plain, typeOf } from "../values/values.js";
import { Inexpressible, Translator } from "./dynamodb-expressions.js";
import { pythonCall, pythonString } from "./quoting.js";

/** @import { Term } from "../query/expression.js" */
/** @import { Shape } from "../values/types.js" */
/** @import { Query } from "./snippets.js" */

/**
 * Throws unless the DynamoDB API serves the table to this key.
 * @param {Query} query
 */
function requireServed({ table, shape, grouping }) {
  const container = identity.DynamoDbContainer;
  const fail = (/** @type {string} */ reason) => {
    throw new Inexpressible(reason);
  };
  if (grouping) fail("DynamoDB has no aggregates. The Items tab has the code for the rows.");
  if (shape.Kind !== "declared" || shape.PartitionBy.length || table.length !== 2) {
    fail("The DynamoDB API serves only declared tables without partitions, in a container's root.");
  }
  if (!/^[\w.-]{3,255}$/.test(table[1]))
    fail("A DynamoDB table's name has 3 or more letters, digits, _, - and periods.");
  if (table[0] !== container) {
    fail(
      `For this key the DynamoDB API serves the container ${container}. Use a key for only ${table[0]}.`,
    );
  }
}

/**
 * The terms that can be a Query's key condition: one on the key, and at most one on the sorting
 * key. Its filter may name neither. Null if the terms do not allow that.
 * @param {Term[]} terms
 * @param {Shape} shape
 * @param {string[]} keys
 */
function keyTerms(terms, shape, keys) {
  const [onKey, onSorting = []] = keys.map((key) =>
    terms.filter((term) => termsIn(term).some(({ op, name }) => op === "name" && name === key)),
  );
  /** @type {(term: Term, key: string) => boolean} A value of another type would be an error. */
  const fits = (term, key) => {
    const isPrefix = term.op === "starts" && term.args[0].op === "name";
    const value = isPrefix ? term.args[1].value : term.op !== "!=" && boundOf(term)?.value;
    const type = shape.Schema?.fields.find(({ name }) => name === key)?.type ?? "";
    const wanted = { long: "int", date: "string", binary: "blob" }[type] ?? type;
    if (!value || !plain(value)) return false;
    return (
      typeOf(value) === wanted || (/double|decimal/.test(wanted) && familyOf(value) === "number")
    );
  };
  const isKeyed = onKey.length === 1 && onKey[0].op === "==" && fits(onKey[0], keys[0]);
  const isBounded = onSorting.length <= 1 && onSorting.every((term) => fits(term, keys[1]));
  return isKeyed && isBounded ? [...onKey, ...onSorting] : null;
}

/**
 * The table's own keys, or an index that gives the same rows whole. Null if only a scan does.
 * @param {Term[]} terms
 * @param {Shape} shape
 */
function accessFor(terms, shape) {
  const keys = [shape.Key, shape.SortingKey].flatMap((column) => column?.name ?? []);
  const own = keyTerms(terms, shape, keys);
  if (own) return { index: "", terms: own, sortingKey: keys[1] };
  for (const { Name, Key, SortingKey, Include, State } of shape.Indexes) {
    if (State !== "ready" || Include !== "*" || Key.length !== 1 || SortingKey.length > 1) continue;
    const found = keyTerms(terms, shape, [...Key, ...SortingKey]);
    // That API leaves out the items that lack the sorting key, and a term on it does so too.
    const isWhole = found?.length === 1 + SortingKey.length && Name.length >= 3;
    if (isWhole) return { index: Name, terms: found, sortingKey: SortingKey[0] };
  }
  return null;
}

/** They are always given, so that boto3 never goes looking for those of AWS. */
function credentials() {
  const variable = (/** @type {string} */ name) => `os.environ["${name}"]`;
  if (identity.Open) return ['"any"', '"any"'];
  if (isServersOwn()) return ['"sheaf"', variable("V3IO_ACCESS_KEY")];
  return [variable("AWS_ACCESS_KEY_ID"), variable("AWS_SECRET_ACCESS_KEY")];
}

/** @param {string[][]} entries */
const pythonDict = (entries) => `{${entries.map((entry) => entry.join(": ")).join(", ")}}`;

/**
 * Throws an Inexpressible if DynamoDB cannot give these rows.
 * @param {Query} query
 */
export function asBoto3(query) {
  requireServed(query);
  const { FilterExpression = "", OrderBy, Reverse } = query.selection;
  const terms = conjunctsOf(parseFilter(FilterExpression));
  const access = accessFor(terms, query.shape);
  const translator = new Translator(FilterExpression);
  const keyCondition = translator.conjunction(access?.terms ?? []);
  const filter = translator.conjunction(terms.filter((term) => !access?.terms.includes(term)));
  const isOrdered = OrderBy && OrderBy === access?.sortingKey;
  const names = [...translator.names].map(([name, mark]) => [mark, name].map(pythonString));
  const values = [...translator.values].map(([python, mark]) => [pythonString(mark), python]);
  const members = [
    access?.index && `IndexName=${pythonString(access.index)}`,
    keyCondition && `KeyConditionExpression=${pythonString(keyCondition)}`,
    filter && `FilterExpression=${pythonString(filter)}`,
    names.length > 0 && `ExpressionAttributeNames=${pythonDict(names)}`,
    values.length > 0 && `ExpressionAttributeValues=${pythonDict(values)}`,
    isOrdered && Reverse && "ScanIndexForward=False",
  ];

  const [id, secret] = credentials();
  const resource = pythonCall("boto3.resource", [
    '"dynamodb"',
    `endpoint_url=${pythonString(location.origin)}`,
    'region_name="us-east-1"',
    `aws_access_key_id=${id}`,
    `aws_secret_access_key=${secret}`,
    location.protocol === "https:" && 'verify=os.environ.get("SHEAF_CA_FILE")',
  ]);
  const uses = (/** @type {string} */ name) => values.some(([, python]) => python.startsWith(name));
  const imports = [
    resource.includes("os.environ") && "import os",
    uses("b64decode") && "from base64 import b64decode",
    uses("Decimal") && "from decimal import Decimal",
    "import boto3",
  ];
  const column = pythonString(OrderBy ?? "");
  const sorting = `
# DynamoDB cannot give this order, so the items are sorted here.
lacking = [item for item in items if item.get(${column}) is None]
items = [item for item in items if item.get(${column}) is not None]
items.sort(key=lambda item: item[${column}]${Reverse ? ", reverse=True" : ""})
items += lacking
`;
  return `${imports.filter(Boolean).join("\n")}

dynamodb = ${resource}
table = dynamodb.Table(${pythonString(query.table[1])})
request = ${pythonCall("dict", members)}
items = []
while True:
    page = table.${access ? "query" : "scan"}(**request)
    items += page["Items"]
    if "LastEvaluatedKey" not in page:
        break
    request["ExclusiveStartKey"] = page["LastEvaluatedKey"]
${OrderBy && !isOrdered ? sorting : ""}
for item in items:
    print(item)
`;
}
