"""Reads change feeds as strictly as their promises allow, and gives them something to record."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from http.client import HTTPException

from harness import Api
from row_groups import contents, delete, move, update
from wire import error_of, plain

GONE = (410, -43, "Identifier removed")


def read(api, table, **members):
    """Every change up to the present, and the cursor after them."""
    changes = []
    while True:
        page = api.ok("GetChanges", table, **members)
        changes += page["Changes"]
        members.pop("From", None)
        members["Cursor"] = page["Cursor"]
        if not page["More"]:
            return changes, page["Cursor"]


def brief(changes):
    """Each as (kind, key, old, new)."""
    return [
        (it["Kind"], it["Key"], *(plain(it[at]) if at in it else None for at in ("Old", "New")))
        for it in changes
    ]


def story(api, table, **members):
    return brief(read(api, table, **members or {"From": "start"})[0])


def now(api, table):
    return read(api, table, From="now")[1]


def assert_gone(reply, mention):
    assert error_of(reply) == GONE and mention in reply.json["Detail"], reply.body


class Follower:
    """Rebuilds a table from a feed of both images. A change that is lost, repeated or out of its
    place does not fit the row that it finds."""

    def __init__(self, table, **members):
        self.table, self.members = table, {"From": "start", **members}
        self.rows, self.changes = {}, []

    def step(self, api, **members):
        """Reads one page, unless the server cannot answer. Returns whether it has caught up."""
        reply = api.call("GetChanges", self.table, **self.members, **members)
        if reply.status == 503:
            return False
        assert reply.status == 200, reply.body
        page = reply.json
        self.members = {"Cursor": page["Cursor"]}
        self.changes += page["Changes"]
        for change in brief(page["Changes"]):
            self.apply(*change)
        return not page["More"]

    def apply(self, kind, key, old, new):
        if kind == "drop":
            self.rows = {at: row for at, row in self.rows.items() if not at.startswith(key + "/")}
            return
        assert self.rows.pop(key, None) == old, (kind, key)
        assert (old is None, new is None) == (kind == "insert", kind in ("delete", "expire"))
        if new is not None:
            self.rows[key] = new

    def catch_up(self, api, **members):
        while not self.step(api, **members):
            pass
        return self

    def assert_has_all(self, api):
        """Also that nothing has appeared behind its cursor."""
        assert self.catch_up(api).rows == contents(api, self.table, TableRows=True)
        assert read(api, self.table, From="start", Limit=10_000)[0] == self.changes


def write_at_random(api, table, rng):
    """A transaction on one of a few groups, which also counts itself in the group's head."""
    group, (a, b) = f"g{rng.randrange(6)}", rng.sample(range(4), 2)
    count = "n = if_not_exists(n, 0) + 1"
    operation = rng.choice(
        [update(f"{group}.{a}", count)] * 3
        + [delete(f"{group}.{a}"), move(f"{group}.{a}", f"{group}.{b}")]
    )
    return group, api.call("Transact", table, Operations=[operation, update(group, count)])


def assert_in_commit_order(changes):
    """Each of those transactions is whole, and ends with its group's next count."""
    counts, open_transactions = {}, {}
    for change in changes:
        group, is_member, _ = change["Key"].partition(".")
        assert open_transactions.setdefault(group, change["Transaction"]) == change["Transaction"]
        if not is_member:
            counts[group] = counts.get(group, 0) + 1
            assert plain(change["New"])["n"] == counts[group]
            del open_transactions[group]
    assert not open_transactions
    return counts


@contextmanager
def busy(table, servers, follower, writers=4):
    """Writes and follows through all the servers, whatever happens to them. Gives the list of the
    groups of acknowledged writes."""
    done, acknowledged = threading.Event(), []

    def persist(number, step):
        while not done.wait(0.01):
            number += 1
            url = servers[number % len(servers)].url
            with closing(Api(url)) as api, suppress(OSError, HTTPException):
                for _ in range(10):
                    step(api)

    def writer(rng):
        def step(api):
            group, reply = write_at_random(api, table, rng)
            if reply.status == 200:
                acknowledged.append(group)
            else:
                assert reply.status in (404, 503) or reply.json.get("OutcomeUnknown"), reply.body

        return step

    steps = [writer(random.Random(seed)) for seed in range(writers)]
    steps.append(lambda api: follower.step(api, Limit=7, Wait=0.05))
    with ThreadPoolExecutor(len(steps)) as pool:
        running = [pool.submit(persist, number, step) for number, step in enumerate(steps)]
        try:
            yield acknowledged
        finally:
            done.set()
    for job in running:
        job.result()


def assert_nothing_lost(api, follower, acknowledged):
    follower.assert_has_all(api)
    counts = assert_in_commit_order(follower.changes)
    assert all(counts[group] >= acknowledged.count(group) for group in set(acknowledged))
