"""Writes of every kind, whose effect on a store tells how many of them happened."""

import itertools
import random
import struct

from row_groups import contents, exists, subdirectories, transact, update
from wire import delete, get, plain, put, read, write


def content(step, size):
    return random.Random(step).randbytes(size)


# A workload writes step after step. `stored` checks that the store holds exactly the effect of
# its first steps, and returns how many those are.


class Counter:
    def step(self, api, step):
        update = f"n=if_not_exists(n,0)+1; last={step}"
        api.ok("UpdateItem", "/bigdata/counters/k", UpdateExpression=update)

    def stored(self, api):
        item = get(api, "/bigdata/counters/k") or {"n": 0, "last": -1}
        assert item["n"] == item["last"] + 1
        return item["n"]


class Inserts:
    """Creates items, and every tenth time a directory with them."""

    def __init__(self, name, size):
        self.table = f"/bigdata/{name}/"
        self.size = size

    def step(self, api, step):
        put(api, f"{self.table}{step // 10}/k{step}", b=content(step, self.size))

    def stored(self, api):
        for step in itertools.count():
            item = get(api, f"{self.table}{step // 10}/k{step}")
            if item is None:
                return step
            assert item == {"b": content(step, self.size)}


class Appends:
    SIZE = 3000

    def step(self, api, step):
        write(api, "/bigdata/log", content(step, self.SIZE), append=True)

    def stored(self, api):
        body = read(api, "/bigdata/log") or b""
        steps = len(body) // self.SIZE
        assert body == b"".join(content(step, self.SIZE) for step in range(steps))
        return steps


class Replacements:
    def __init__(self, size):
        self.size = size

    def step(self, api, step):
        write(api, "/bigdata/file", b"%8d" % step + content(step, self.size))

    def stored(self, api):
        body = read(api, "/bigdata/file")
        if body is None:
            return 0
        assert body[8:] == content(int(body[:8]), self.size)
        return int(body[:8]) + 1


class Queue:
    """Even steps add an item, and odd steps delete the one before it."""

    def step(self, api, step):
        if step % 2 == 0:
            put(api, f"/bigdata/queue/k{step}", step=step)
        else:
            delete(api, f"/bigdata/queue/k{step - 3}")

    def stored(self, api):
        write(api, "/bigdata/queue/")
        steps = sorted(plain(item)["step"] for item in api.scan("/bigdata/queue/"))
        if not steps:
            return 0
        assert steps in ([steps[-1]], [steps[-1] - 2, steps[-1]])
        # The first delete has nothing to remove, so it is never lost.
        return steps[-1] + (2 if len(steps) == 1 else 1)


class Transfers:
    """A transaction on two groups of two tables."""

    def step(self, api, step):
        moves = [
            update("a", "n = if_not_exists(n, 0) - 1"),
            update("b", "n = if_not_exists(n, 0) + 1", TableName="credits"),
        ]
        transact(api, "/bigdata/debits/", *moves, CrossGroup=True)

    def stored(self, api):
        given = get(api, "/bigdata/debits/a") or {"n": 0}
        taken = get(api, "/bigdata/credits/b") or {"n": 0}
        assert given["n"] == -taken["n"]
        return taken["n"]


class Patches:
    """Fills a file of two blocks, and then writes each step's number over a part of it."""

    WORDS = 70_000

    def patch(self, step):
        at = random.Random(step).randrange(self.WORDS - 500)
        return 8 * at * (step > 0), struct.pack("<Q", step) * (500 if step else self.WORDS)

    def step(self, api, step):
        at, data = self.patch(step)
        assert api.request("PUT", "/bigdata/patched", data, {"X-Sheaf-Offset": at}).status == 200

    def stored(self, api):
        body = read(api, "/bigdata/patched")
        if body is None:
            return 0
        steps, expected = max(memoryview(body).cast("Q")) + 1, bytearray()
        for at, data in map(self.patch, range(steps)):
            expected[at : at + len(data)] = data
        assert body == expected
        return steps


class Renames:
    """Makes a table, and then renames it to the number of steps taken."""

    def step(self, api, step):
        if step == 0:
            put(api, "/bigdata/renames/1/k", n=1)
        else:
            api.ok("Rename", f"/bigdata/renames/{step}/", To=f"renames/{step + 1}")

    def stored(self, api):
        if not exists(api, "/bigdata/renames/"):
            return 0
        [name] = subdirectories(api, "/bigdata/renames/")
        assert contents(api, f"/bigdata/renames/{name}/") == {"k": {"n": 1}}
        return int(name)


class Drops:
    """Odd steps drop the older of two trees of files, and all others make a new one."""

    SIZE = 9000

    def step(self, api, step):
        if step % 2 == 0:
            write(api, f"/bigdata/drops/{step}/below/file", content(step, self.SIZE))
        elif step > 1:
            api.ok("DropTable", f"/bigdata/drops/{step - 3}/")

    def stored(self, api):
        if not exists(api, "/bigdata/drops/"):
            return 0
        steps = sorted(map(int, subdirectories(api, "/bigdata/drops/")))
        assert steps in ([steps[-1]], [steps[-1] - 2, steps[-1]])
        for step in steps:
            assert read(api, f"/bigdata/drops/{step}/below/file") == content(step, self.SIZE)
        return steps[-1] + (2 if len(steps) == 1 else 1)


def light_workloads():
    return [Counter(), Queue(), Appends(), Replacements(20_000), Inserts("items", 100)]


def mixed_workloads():
    return [*light_workloads(), Transfers(), Patches(), Renames(), Drops()]
