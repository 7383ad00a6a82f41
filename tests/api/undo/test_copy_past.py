"""A copy at a past moment has the items of that moment, or says why it cannot."""

import copy as copying
import random
import time

import feeds
import pytest
import wire
from copies import copy, inside, moment, try_copy
from harness import rounds
from indexes import create_index, found
from row_groups import (
    contents,
    delete,
    eventually,
    exists,
    fill,
    meanwhile,
    move,
    put,
    subdirectories,
    transact,
    tree,
    update,
)
from tables import schema_of
from wire import KIB, assert_invalid


@pytest.fixture
def source(api, table):
    api.ok("SetTable", table + "source/", Changes="both")
    return table + "source/"


def change_at_random(api, table, model, rng):
    partition = rng.choice(["", "p=1/", "p=2/q=1/"])
    a, b = (f"g{rng.randrange(3)}.{n}" for n in rng.sample(range(4), 2))
    item = {"n": rng.randrange(5)}
    if partition + a not in model or rng.random() < 0.5:
        operation, model[partition + a] = put(a, item), item
    elif rng.random() < 0.5:
        operation = delete(a)
        del model[partition + a]
    else:
        operation, model[partition + b] = move(a, b), model.pop(partition + a)
    transact(api, table + partition, operation, CrossGroup=True)


@pytest.mark.parametrize(("seed", "images"), [(1, "both"), (2, "old")])
def test_it_equals_the_model_at_each_moment_beside_a_writer(api, table, source, seed, images):
    api.ok("SetTable", source, Changes=images)
    create_index(api, source, "by_n", ["n"])
    rng, model = random.Random(seed), {}
    past = [(moment(), {})]
    for _ in range(rounds(10) + 1):
        for _ in range(rng.randrange(1, 30)):
            change_at_random(api, source, model, rng)
        past.append((moment(), copying.deepcopy(model)))

    def copy_each(own):
        return [copy(own, source, f"{table}{n}/", At=at) for n, (at, _) in enumerate(past)]

    counts, _ = meanwhile(api, copy_each, lambda own, _: change_at_random(own, source, model, rng))
    assert counts == [len(rows) for _, rows in past]
    for n, (_, rows) in enumerate(past):
        assert tree(api, f"{table}{n}/") == rows
        assert len(found(api, f"{table}{n}/", "n == 2")) == list(rows.values()).count({"n": 2})
    assert subdirectories(api, table + "0/") == []
    assert tree(api, source) == model


def test_a_time_within_a_transaction_takes_all_of_it(api, table, source):
    fill(api, source, {"g.a": {"n": 0}, "g.b": {"n": 0}})
    cursor = feeds.now(api, source)
    pad = {"pad": "x" * 100 * KIB}
    transact(api, source, update("g.a", "n = 1"), *(put(f"g.{n}", pad) for n in range(9)))
    transact(api, source, update("g.b", "n = 2"))
    changes = feeds.read(api, source, Cursor=cursor)[0]
    at = changes[0]["Time"] + 2e-6
    assert at < changes[9]["Time"]
    assert copy(api, source, table + "copy/", At=at) == 11
    assert wire.get(api, table + "copy/g.b") == {"n": 0}


def test_many_changes_and_long_items_are_undone(api, table, source):
    rng = random.Random(3)
    long_item = {name: rng.randbytes(100 * KIB) for name in "abcdefghijkl"}
    rows = {f"k{n}": {"n": n} for n in range(1500)}
    wire.put_many(api, source, rows)
    for name in ("shrinks", "goes"):
        wire.put(api, source + name, **long_item)
    wire.put(api, source + "grows", n=1)
    at = moment()
    for value in (-1, -2):
        wire.put_many(api, source, {name: {"n": value} for name in rows})
    transact(api, source, put("shrinks"), delete("goes"), put("grows", long_item), CrossGroup=True)
    copy(api, source, table + "copy/", At=at)
    rows |= {"shrinks": long_item, "goes": long_item, "grows": {"n": 1}}
    assert contents(api, table + "copy/") == rows


def test_the_past_can_get_other_keys_and_be_given_as_text(api, table, source):
    fill(api, source, {"a": {"id": 1}})
    at = moment()
    fill(api, source, {"a": {"id": 2}, "b": {"id": 2}})
    api.ok("SetTable", source, KeepChangesFor=999_999)
    api.ok("CreateTable", table + "copy/", Key={"name": "id", "type": "long"})
    text = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(at)) + f".{int(at % 1 * 1e6):06}Z"
    assert copy(api, source, table + "copy/", At=text) == 1
    assert wire.get(api, table + "copy/1") == {"id": 1}


def overwrite(api, table):
    staged = "/bigdata/" + api.ok("StageTable", table)["Path"] + "/"
    at = moment()
    api.ok("Rename", staged, To=inside(table), Replace=True, KeepSettings=True)
    return at


def set_images(*settings):
    return lambda api, t: [api.ok("SetTable", t, Changes=images) for images in settings] and None


# Each changes the table, and may return another time to ask for.
OBSTACLES = {
    "turned on only": set_images("off", "both"),
    "began to keep old images": set_images("new", "old"),
    "the file 'file' changed": lambda api, t: wire.write(api, t + "file", b"new") and None,
    "the file 'p=1/f' changed": lambda api, t: wire.write(api, t + "p=1/f", b"new") and None,
    "schema changed": lambda api, t: api.ok("SetSchema", t, Schema=schema_of("n", n="long")) and 0,
    "its definition changed": lambda api, t: wire.delete(api, t + ".#schema"),
    "definition changed": lambda api, t: api.ok("SetTable", t + "p=1/", TimeToLive=99) and None,
    "definition changed at": lambda api, t: create_index(api, t, "by_n", ["n"]) and None,
    "partition was dropped": lambda api, t: api.ok("DropTable", t + "p=1/"),
    "or renamed": lambda api, t: api.ok("Rename", t + "p=1/", To=inside(t) + "/p=2"),
    "replaced another table": overwrite,
}


@pytest.mark.parametrize("cause", OBSTACLES)
def test_what_the_feed_cannot_undo_is_refused_until_a_later_time(api, table, source, cause):
    fill(api, source + "p=1/", {"k": {"n": 1}})
    wire.write(api, source + "file", b"old")
    api.ok("SetSchema", source, Schema=schema_of("k", k="string", n="long"))
    at = moment()
    at = OBSTACLES[cause](api, source) or at
    assert_invalid(try_copy(api, source, table + "copy/", At=at), cause, "choose a later time")
    assert not exists(api, table + "copy/")
    copy(api, source, table + "copy/", At=moment())
    assert tree(api, table + "copy/") == tree(api, source)


def test_a_time_outside_the_feed_is_refused(api, table, source):
    target = table + "copy/"
    assert_invalid(try_copy(api, source, target, At=time.time() + 60), "future")
    assert_invalid(try_copy(api, source, target, At=0), "turned on only")
    at = moment()
    fill(api, source, {"k": {}})
    api.ok("SetTable", source, KeepChangesFor=1)
    eventually(lambda: not feeds.story(api, source))
    assert_invalid(try_copy(api, source, target, At=at), "trimmed")
    fill(api, source + "notes/", {"k": {}})
    assert_invalid(try_copy(api, source, target, At=moment()), "notes", "no partition")
    for images in ("new", "off"):
        api.ok("SetTable", source, Changes=images)
        assert_invalid(try_copy(api, source, target, At=moment()), "keeps old images")
    assert not exists(api, target)
