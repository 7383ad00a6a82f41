// The JavaScript SDK's document client. test_javascript.py runs this.

const assert = require("node:assert/strict");
const { after, before, test } = require("node:test");
const { DynamoDB, waitUntilTableExists } = require("@aws-sdk/client-dynamodb");
const { DynamoDBDocument, NumberValue, paginateQuery } = require("@aws-sdk/lib-dynamodb");

const client = new DynamoDB({ endpoint: process.env.AWS_ENDPOINT_URL, region: "eu-north-1" });
const documents = DynamoDBDocument.from(client);
const TableName = "javascript";

before(async () => {
  await client.createTable({
    TableName,
    BillingMode: "PAY_PER_REQUEST",
    KeySchema: [
      { AttributeName: "pk", KeyType: "HASH" },
      { AttributeName: "sk", KeyType: "RANGE" },
    ],
    AttributeDefinitions: [
      { AttributeName: "pk", AttributeType: "S" },
      { AttributeName: "sk", AttributeType: "N" },
    ],
  });
  await waitUntilTableExists({ client, maxWaitTime: 30 }, { TableName });
});

after(() => client.destroy());

test("every kind of value comes back", async () => {
  const Key = { pk: "é😀", sk: -0.5 };
  const Item = {
    ...Key,
    big: 2n ** 100n,
    small: 1e-7,
    bytes: Uint8Array.of(0, 255),
    nested: { list: [null, true, "", { names: new Set(["a"]) }], numbers: new Set([1, 2.5]) },
  };
  await documents.put({ TableName, Item });
  assert.deepEqual((await documents.get({ TableName, Key })).Item, Item);
  const { Attributes } = await documents.update({
    TableName,
    Key,
    UpdateExpression: "ADD big :one",
    ExpressionAttributeValues: { ":one": NumberValue.from("1.0") },
    ReturnValues: "UPDATED_NEW",
  });
  assert.deepEqual(Attributes, { big: 2n ** 100n + 1n });
  await documents.delete({ TableName, Key });
  assert.equal((await documents.get({ TableName, Key })).Item, undefined);
});

test("batches, pages and statements", async () => {
  const rows = Array.from({ length: 25 }, (_, sk) => ({ pk: "pages", sk }));
  const puts = rows.map((Item) => ({ PutRequest: { Item } }));
  const written = await documents.batchWrite({ RequestItems: { [TableName]: puts } });
  assert.deepEqual(written.UnprocessedItems, {});
  const read = await documents.batchGet({ RequestItems: { [TableName]: { Keys: [rows[3]] } } });
  assert.deepEqual(read.Responses, { [TableName]: [rows[3]] });

  const found = [];
  const query = {
    TableName,
    KeyConditionExpression: "pk = :pk",
    ExpressionAttributeValues: { ":pk": "pages" },
  };
  for await (const page of paginateQuery({ client: documents, pageSize: 4 }, query)) {
    found.push(...page.Items);
  }
  assert.deepEqual(found, rows);
  const Statement = `SELECT sk FROM ${TableName} WHERE pk = ? AND sk > ?`;
  const selected = await documents.executeStatement({ Statement, Parameters: ["pages", 23] });
  assert.deepEqual(selected.Items, [{ sk: 24 }]);
});

test("a transaction commits once, and then gives its reasons", async () => {
  const [first, second] = [1, 2].map((sk) => ({ pk: "once", sk }));
  const TransactItems = [
    { Put: { TableName, Item: first } },
    { Put: { TableName, Item: second, ConditionExpression: "attribute_not_exists(pk)" } },
  ];
  await documents.transactWrite({ TransactItems });
  await assert.rejects(documents.transactWrite({ TransactItems }), (error) => {
    assert.equal(error.name, "TransactionCanceledException");
    const codes = error.CancellationReasons.map((reason) => reason.Code);
    assert.deepEqual(codes, ["None", "ConditionalCheckFailed"]);
    return true;
  });
  const gets = [second, { pk: "once", sk: 3 }].map((Key) => ({ Get: { TableName, Key } }));
  const { Responses } = await documents.transactGet({ TransactItems: gets });
  assert.deepEqual([Responses[0].Item, Responses[1].Item], [second, undefined]);
});

test("a client whose clock is an hour slow corrects it", async () => {
  const slow = new DynamoDB({
    endpoint: process.env.AWS_ENDPOINT_URL,
    region: "eu-north-1",
    systemClockOffset: -3_600_000,
  });
  const { Table, $metadata } = await slow.describeTable({ TableName });
  slow.destroy();
  assert.deepEqual([Table.TableName, $metadata.attempts], [TableName, 2]);
});
