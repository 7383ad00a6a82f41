"""Seeded random requests for one small table, as the JSON that travels."""

import base64
import random

from dynamodb_harness import index, table_request

KEY_TYPES = {"pk": "S", "sk": "N", "g": "S", "rank": "N", "bin": "B"}
# The partition key and the sort key of the table and of each index.
KEYS = {
    None: ("pk", "sk"),
    "by_rank": ("g", "rank"),
    "by_group": ("g", None),
    "by_bin": ("pk", "bin"),
}
NUMBERS = ["-10", "-0.5", "0", "0.1", "0.2", "1", "2", "9", "10", "100", "9007199254740993"]
STRINGS = ["a", "ab", "b", "B", "é", "a.b"]
BINARIES = [base64.b64encode(it).decode() for it in (b"\0", b"a", b"ab", b"\x7f", b"\xff")]
SCALARS = {"N": NUMBERS, "S": STRINGS, "B": BINARIES}
# Each attribute that is no key has one type, or is missing.
TYPES = {"n": "N", "n2": "N", "s": "S", "ss": "SS", "ns": "NS", "l": "L", "m": "M", "t": "BOOL"}
PATHS = TYPES | {"m.x": "N", "m.y": "S", "l[0]": "N", "l[1]": "N"}
COMPARATORS = ["=", "<", "<=", ">", ">="]


def table_definition():
    return table_request(
        KEY_TYPES,
        GlobalSecondaryIndexes=[
            index("by_rank", "g", "rank"),
            index("by_group", "g", include=["n"]),
        ],
        LocalSecondaryIndexes=[index("by_bin", "pk", "bin")],
    )


class Requests:
    def __init__(self, seed, table):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.table = table
        self.names, self.values = {}, {}
        self.actions = []  # Of the last update: each a verb, and a text that starts with its path.

    def next(self):
        """An operation's name and its body."""
        makers = [self.put] * 3 + [self.update] * 4 + [self.query] * 4 + [self.transact] * 2
        return self.pick([*makers, self.delete, self.get, self.scan, self.batch_get])()

    def chance(self, share):
        return self.random.random() < share

    def some(self, choices, most):
        return self.random.sample(list(choices), self.random.randint(1, most))

    def value(self, kind):
        if kind in SCALARS:
            return {kind: self.pick(SCALARS[kind])}
        if kind in ("SS", "NS"):
            return {kind: self.some(SCALARS[kind[0]][:4], 3)}
        if kind == "L":
            return {"L": [self.value("N") for _ in range(self.random.randrange(4))]}
        if kind == "M":
            return {"M": {name: self.value(PATHS[f"m.{name}"]) for name in self.some("xy", 2)}}
        return {"BOOL": self.chance(0.5)}

    def key_value(self, name):
        return {"S": self.pick("pq")} if KEY_TYPES[name] == "S" else self.value(KEY_TYPES[name])

    def keys(self, most):
        places = self.some([(pk, sk) for pk in "pq" for sk in NUMBERS], most)
        return [{"pk": {"S": pk}, "sk": {"N": sk}} for pk, sk in places]

    def item(self, key):
        indexed = {name: self.key_value(name) for name in ("g", "rank", "bin")}
        others = indexed | {name: self.value(kind) for name, kind in TYPES.items()}
        return key | {name: value for name, value in others.items() if self.chance(0.8)}

    def name(self, attribute):
        self.names[f"#{attribute}"] = attribute
        return f"#{attribute}"

    def bind(self, value):
        placeholder = f":v{len(self.values)}"
        self.values[placeholder] = value
        return placeholder

    def any(self, kind):
        return self.bind(self.value(kind))

    def bounds(self, kind):
        """Two values in order. The lists of numbers and binaries are sorted."""
        places = sorted(self.random.choices(range(len(SCALARS[kind])), k=2))
        return " AND ".join(self.bind({kind: SCALARS[kind][at]}) for at in places)

    def body(self, **members):
        """Ends a request or an action, with the placeholders that it has used."""
        members |= {
            "ExpressionAttributeNames": self.names or None,
            "ExpressionAttributeValues": self.values or None,
        }
        self.names, self.values = {}, {}
        return {"TableName": self.table} | {k: v for k, v in members.items() if v is not None}

    def condition(self, depth=2):
        if depth and self.chance(0.35):
            left, right = self.condition(depth - 1), self.condition(depth - 1)
            return f"({left}) {self.pick(['AND', 'OR', 'AND NOT'])} ({right})"
        path, kind = self.pick(list(PATHS.items()))
        number, sized = self.pick(["n", "m.x", "l[1]"]), self.pick(["l", "m", "ns"])
        return self.pick(
            [
                lambda: f"attribute_exists({path})",
                lambda: f"attribute_not_exists({path})",
                lambda: f"attribute_type({path}, {self.bind({'S': self.pick([kind, 'S'])})})",
                lambda: f"{path} {self.pick(['=', '<>'])} {self.any(kind)}",
                lambda: f"{number} {self.pick(COMPARATORS)} {self.any('N')}",
                lambda: f"s {self.pick(COMPARATORS)} {self.any('S')}",
                lambda: f"{number} BETWEEN {self.bounds('N')}",
                lambda: f"{number} IN ({self.any('N')}, {self.any('N')}, {self.any('S')})",
                lambda: f"begins_with(s, {self.any('S')})",
                lambda: f"contains({self.pick(['s', 'ss'])}, {self.any('S')})",
                # moto fails on the size of a missing attribute.
                lambda: f"attribute_exists({sized}) AND size({sized}) > {self.bind({'N': '1'})}",
            ]
        )()

    def changes(self):
        """An update expression, with at most one action for each attribute."""
        sign = self.pick("+-")
        actions = {
            "n": [
                lambda: ("SET", f"n = n {sign} {self.any('N')}"),
                lambda: ("SET", f"n = if_not_exists(n, {self.any('N')}) {sign} {self.any('N')}"),
                lambda: ("ADD", f"n {self.any('N')}"),
            ],
            "n2": [lambda: ("SET", "n2 = n"), lambda: ("REMOVE", "n2")],
            "s": [lambda: ("SET", f"s = {self.any('S')}"), lambda: ("REMOVE", "s")],
            "ss": [lambda: (self.pick(["ADD", "DELETE"]), f"ss {self.any('SS')}")],
            "ns": [lambda: (self.pick(["ADD", "DELETE"]), f"ns {self.any('NS')}")],
            "l": [
                lambda: ("SET", f"l = list_append(l, {self.any('L')})"),
                lambda: ("SET", f"l[{self.pick('019')}] = {self.any('N')}"),
                lambda: ("REMOVE", f"l[{self.pick('01')}]"),
            ],
            "m": [lambda: ("SET", f"m.x = {self.any('N')}"), lambda: ("REMOVE", "m.y")],
            "g": [
                lambda: ("SET", f"g = {self.bind(self.key_value('g'))}"),
                lambda: ("REMOVE", "g"),
            ],
            "rank": [lambda: ("SET", f"{self.name('rank')} = {self.any('N')}")],
        }
        self.actions = [self.pick(actions[attribute])() for attribute in self.some(actions, 3)]
        # moto creates a missing item even for an update that only removes.
        if all(verb in ("REMOVE", "DELETE") for verb, _ in self.actions):
            self.actions.append(("SET", f"t = {self.any('BOOL')}"))
        clauses = {}
        for verb, action in self.actions:
            clauses.setdefault(verb, []).append(action)
        return " ".join(f"{verb} {', '.join(parts)}" for verb, parts in clauses.items())

    def guard(self, share=0.4):
        if not self.chance(share):
            return {}
        return {
            "ConditionExpression": self.condition(),
            "ReturnValuesOnConditionCheckFailure": self.pick(["NONE", "ALL_OLD"]),
        }

    def projection(self):
        paths = ["pk", "n", "s", "ns", "m.x", "m.y", "l[1]", "absent"]
        return ", ".join(self.some(paths, 4)) if self.chance(0.3) else None

    def put(self):
        item, wanted = self.item(self.keys(1)[0]), self.pick(["NONE", "ALL_OLD"])
        return "PutItem", self.body(Item=item, ReturnValues=wanted, **self.guard())

    def delete(self):
        wanted = self.pick(["NONE", "ALL_OLD"])
        return "DeleteItem", self.body(Key=self.keys(1)[0], ReturnValues=wanted, **self.guard())

    def update(self):
        wanted = self.pick(["NONE", "ALL_OLD", "ALL_NEW", "UPDATED_OLD", "UPDATED_NEW"])
        members = {"UpdateExpression": self.changes(), "ReturnValues": wanted} | self.guard()
        return "UpdateItem", self.body(Key=self.keys(1)[0], **members)

    def get(self):
        return "GetItem", self.body(Key=self.keys(1)[0], ProjectionExpression=self.projection())

    def batch_get(self):
        return "BatchGetItem", {"RequestItems": {self.table: {"Keys": self.keys(6)}}}

    def transact(self):
        def action(key):
            kind = self.pick(["Put", "Update", "Delete", "ConditionCheck"])
            members = {"Item": self.item(key)} if kind == "Put" else {"Key": key}
            if kind == "Update":
                members["UpdateExpression"] = self.changes()
            return {kind: self.body(**members, **self.guard(1 if kind[0] == "C" else 0.4))}

        return "TransactWriteItems", {"TransactItems": [action(key) for key in self.keys(4)]}

    def paging(self, name):
        """The members that Query and Scan share. `by_group` holds too little to filter."""
        return {
            "IndexName": name,
            "Limit": self.pick([None, 1, 2, 3, 5]),
            "FilterExpression": self.condition()
            if name != "by_group" and self.chance(0.4)
            else None,
            "Select": "COUNT" if self.chance(0.1) else None,
        }

    def query(self):
        name, (partition, sort) = self.pick(list(KEYS.items()))
        condition = f"{partition} = {self.bind(self.key_value(partition))}"
        if sort and self.chance(0.7):
            kind, path = KEY_TYPES[sort], self.name(sort)
            tests = [
                lambda: f"{path} {self.pick(COMPARATORS)} {self.any(kind)}",
                lambda: f"{path} BETWEEN {self.bounds(kind)}",
            ]
            if kind == "B":
                tests.append(lambda: f"begins_with({path}, {self.any(kind)})")
            condition += f" AND {self.pick(tests)()}"
        members = {"KeyConditionExpression": condition, "ScanIndexForward": self.chance(0.5)}
        return "Query", self.body(**members, **self.paging(name))

    def scan(self):
        return "Scan", self.body(**self.paging(self.pick(list(KEYS))))
