"""Seeded random requests, each answered by the server and by a model made of dicts."""

import random
from dataclasses import dataclass, field

import pytest
from harness import Api, rounds
from wire import (
    CONDITION_FALSE,
    ITEM_EXISTS,
    NOT_EMPTY,
    NOT_FOUND,
    assert_invalid,
    delete,
    directories_in,
    error_of,
    get,
    listing_order,
    listing_pages,
    objects_in,
    plain,
    read,
    request_listing,
    typed,
    write,
)

# Few names, so that requests collide. "a" is both an object and a directory.
DIRECTORIES = ["", "a/", "a/b/", "c/"]
NAMES = ["a", "a.", "a.1", "a.10", "a.2", "a-b", "b", "b.x.y", ".s"]
MODES = [None, "CreateOrReplaceAttributes", "OverWriteAttributes", "CreateNewItemOnly"]
CONDITIONS = {
    "": lambda item: True,
    "exists(s)": lambda item: "s" in item,
    "n > 2": lambda item: item.get("n", 0) > 2,
    "NOT n > 2 OR s == 'x'": lambda item: item.get("n", 0) <= 2 or item.get("s") == "x",
}


@dataclass
class Object:
    attributes: dict = field(default_factory=dict)
    body: bytes = b""


class Model:
    """Each step sends one random request, checks the reply, and updates the expected tree."""

    def __init__(self, api, seed):
        self.api = api
        self.rng = random.Random(seed)
        self.tree = {}  # {directory: {name: Object}}

    def step(self):
        writes = [self.put_item, self.update_item, self.write_body, self.delete_object]
        reads = [self.read_object, self.scan, self.list]
        action = self.rng.choice([*writes, *reads, self.make_directory, self.delete_directory])
        action(self.rng.choice(DIRECTORIES), self.rng.choice(NAMES))

    def check_everything(self):
        for directory in DIRECTORIES:
            self.list(directory, None)
            for name in NAMES:
                self.read_object(directory, name)

    def url(self, directory, name=""):
        return f"/bigdata/root/{directory}{name}"

    def find(self, directory, name):
        return self.tree.get(directory, {}).get(name)

    def create_directory(self, directory):
        for ancestor in DIRECTORIES:
            if directory.startswith(ancestor):
                self.tree.setdefault(ancestor, {})
        return self.tree[directory]

    def create(self, directory, name):
        return self.create_directory(directory).setdefault(name, Object())

    def subdirectories(self, directory):
        below = [path.removeprefix(directory) for path in self.tree if path.startswith(directory)]
        return [path for path in below if path.count("/") == 1]

    def change_item(self, function, directory, name, change, assign):
        """`assign` maps the old attributes to the assigned ones, or to None for a fault."""
        mode, condition = self.rng.choice(MODES), self.rng.choice(list(CONDITIONS))
        members = {"UpdateMode": mode, "ConditionExpression": condition, **change}
        reply = self.api.call(function, self.url(directory, name), **members)
        stored = self.find(directory, name)
        old = stored.attributes if stored else {}
        if stored and mode == "CreateNewItemOnly":
            assert error_of(reply) == ITEM_EXISTS
        elif not CONDITIONS[condition](old):
            assert error_of(reply) == CONDITION_FALSE
        elif assign(old) is None:
            assert_invalid(reply)
        else:
            assert reply.status == 200
            replaces = mode == "OverWriteAttributes" or (function, mode) == ("PutItem", None)
            self.create(directory, name).attributes = ({} if replaces else old) | assign(old)

    def put_item(self, directory, name):
        choices = [
            ("n", self.rng.randrange(6)),
            ("s", self.rng.choice("xy")),
            ("d", self.rng.random()),
            ("b", self.rng.randbytes(self.rng.choice([0, 9, 3000]))),
        ]
        item = dict(self.rng.sample(choices, self.rng.randrange(5)))
        self.change_item("PutItem", directory, name, {"Item": typed(**item)}, lambda _: item)

    def update_item(self, directory, name):
        updates = {
            "n=n+1": lambda old: {"n": old["n"] + 1} if "n" in old else None,
            "s=if_not_exists(s,'')+'x'": lambda old: {"s": old.get("s", "") + "x"},
        }
        text = self.rng.choice(list(updates))
        self.change_item("UpdateItem", directory, name, {"UpdateExpression": text}, updates[text])

    def write_body(self, directory, name):
        body = self.rng.randbytes(self.rng.choice([0, 7, 2500, 4096, 4097, 300_000]))
        append = self.rng.random() < 0.6
        write(self.api, self.url(directory, name), body, append)
        stored = self.create(directory, name)
        stored.body = stored.body + body if append else body

    def delete_object(self, directory, name):
        for victim in NAMES if self.rng.random() < 0.2 else [name]:
            delete(self.api, self.url(directory, victim))
            self.tree.get(directory, {}).pop(victim, None)

    def make_directory(self, directory, _):
        write(self.api, self.url(directory))
        self.create_directory(directory)

    def delete_directory(self, directory, _):
        if self.tree.get(directory) or self.subdirectories(directory):
            assert error_of(self.api.request("DELETE", self.url(directory))) == NOT_EMPTY
        else:
            delete(self.api, self.url(directory))
            self.tree.pop(directory, None)

    def read_object(self, directory, name):
        stored = self.find(directory, name)
        assert get(self.api, self.url(directory, name)) == (stored and stored.attributes)
        assert read(self.api, self.url(directory, name)) == (stored and stored.body)

    def scan(self, directory, name):
        condition = self.rng.choice(list(CONDITIONS))
        members = {"FilterExpression": condition, "Limit": self.rng.randrange(4)}
        if directory not in self.tree:
            assert error_of(self.api.call("GetItems", self.url(directory), **members)) == NOT_FOUND
            return
        objects = self.tree[directory]
        names = sorted(key for key in objects if CONDITIONS[condition](objects[key].attributes))
        if self.rng.random() < 0.5:
            group, start = name.partition(".")[0], self.rng.choice(["", "1", "10", "2"])
            members |= {"ShardingKey": group + ".", "SortKeyRangeStart": start}
            parts = {key: key.partition(".") for key in names}
            names = [key for key in names if parts[key][0] == group and parts[key][2] >= start]
            found = self.api.scan(self.url(directory), **members)
        else:
            segments = [{"Segment": segment, "TotalSegment": 3} for segment in range(3)]
            found = [
                i for s in segments for i in self.api.scan(self.url(directory), **members, **s)
            ]
            found.sort(key=lambda item: item["__name"]["S"])
        assert [plain(item) for item in found] == [
            {"__name": key, **objects[key].attributes} for key in names
        ]

    def list(self, directory, _):
        prefix = f"root/{directory}"
        if directory not in self.tree:
            assert error_of(request_listing(self.api, prefix)) == NOT_FOUND
            return
        pages = [*listing_pages(self.api, prefix, max_keys=self.rng.randint(1, 12))]
        names = sorted(self.tree[directory], key=listing_order)
        assert sum(map(objects_in, pages), []) == [prefix + name for name in names]
        below = sorted(self.subdirectories(directory))
        assert sum(map(directories_in, pages), []) == [prefix + name for name in below]


@pytest.mark.parametrize("seed", range(3))
def test_the_server_agrees_with_the_model_across_restarts(start_server, seed):
    server = start_server("--collect-after", 0)
    model = Model(Api(server.url), seed)
    for stop in [server.kill, server.stop]:
        for _ in range(rounds(600)):
            model.step()
        stop()
        model.api = Api(server.start().url)
        model.check_everything()
