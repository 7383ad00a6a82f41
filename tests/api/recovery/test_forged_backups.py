"""A server trusts nothing in a backup that it is sent, though the checksums hold."""

import copy
import random
import struct
import time

import pytest
import streams
import wire
from backups import NAMED_SCHEMA, backup_of_table, restore_table
from checks import FRAME_BYTES, Rows, assert_whole, compress, sealed, xxh3
from harness import Api, Server, rounds
from indexes import create_index
from row_groups import eventually, exists, fill, tree

from tests.upgrade.sample import backup_of

META, ITEMS, BLOCKS, EXTENTS, RECORDS = 1, 2, 3, 4, 0x32
T, NEW = "/bigdata/t/", "/users/new/"


class Site:
    def __init__(self, folder):
        self.server = Server(folder / "data", "--collect-after", 0, "--access-key", "own").start()
        self.api = api = Api(self.server.url, "own")
        api.ok("CreateKey", "/", Name="admin", Role="admin")
        api.ok("WriteRows", T, Schema=NAMED_SCHEMA, Rows=[[1, 1, 1], [2, 1, 2]])
        create_index(api, T, "by_n", ["n"], Unique=True)
        fill(api, T, {"text": {"s": "words"}})
        api.ok("CreateTable", T + "declared/", Key={"name": "id", "type": "string"})
        fill(api, T + "declared/", {"ann": {"n": 1}})
        streams.create(api, T + "events/")
        streams.append(api, T + "events/", b"one", b"two")
        for path in (T + "files/large", "/bigdata/secret/large"):
            wire.write(api, path, path.encode() * 20_000)
        self.table, self.store = Rows(backup_of_table(api, T)), Rows(backup_of(api))

    def send(self, backup):
        # The server may hang up on a request that it has refused.
        return restore_table(Api(self.server.url, "own"), backup, NEW)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("forged"))
    yield site
    # All that the attempts wrote is freed, and nothing else has changed but the directories' count.
    eventually(
        lambda: all(key in site.store or key[0] == META for key in Rows(backup_of(site.api)))
    )
    after = Rows(backup_of(site.api))
    assert all(after[key] == row for key, row in site.store.items() if key[0] != META)
    assert site.server.stop() == 0
    assert_whole(site.server)


def item(rows, name):
    [key] = (it for it in rows.keys_in(ITEMS, name) if it[1:9] != bytes(8))
    return key


def foreign(space, part=b""):
    """Adds the last such row of the store that the table's backup lacks."""

    def change(rows, store):
        key = [it for it in store.keys_in(space, part) if it not in rows][-1]
        rows[key] = store[key]

    return change


def without(space):
    return lambda rows, _: rows.pop(rows.keys_in(space)[-1])


def edited(name, old, new):
    def change(rows, _):
        key = item(rows, name)
        assert old in rows[key]
        rows[key] = rows[key].replace(old, new)

    return change


def renamed(label, slice_shift=0):
    def change(rows, _):
        key = item(rows, b"text")
        rows[key[:9] + bytes([(xxh3(label) >> 58) + slice_shift]) + label + b".\1"] = rows.pop(key)

    return change


def with_another_tables_blocks(rows, store):
    def extents(of):
        return [key for key in of.keys_in(EXTENTS) if of[key][:1] == b"u"]

    rows[extents(rows)[0]] = store[extents(store)[-1]]
    rows.pop(rows.keys_in(BLOCKS)[0])


def from_the_future(rows, _):
    key = item(rows, b"text")
    rows[key] = rows[key][:2] + struct.pack("<q", time.time_ns() + 10**15) + rows[key][10:]


def with_a_repeat(rows, _):
    rows[item(rows, b"2.")] = rows[item(rows, b"1.")]


def with_another_schema(rows, _):
    key = rows.keys_in(ITEMS)[0]
    rows[key] = rows[key].replace(b'"key":"k"', b'"key":"month"')


def with_a_cycle(rows, _):
    [top], [inner] = rows.keys_in(META, b"t.\1"), rows.keys_in(META, b"files.\1")
    rows[top[:13] + rows[inner][1:9][::-1] + top[21:]] = rows.pop(top)


FORGERIES = {
    "an access key": (foreign(META, b"k.admin"), "outside its table"),
    "a container": (foreign(META, b"c.n"), "outside its table"),
    "another table's entry": (foreign(META, b"secret"), "outside its table"),
    "another table's item": (foreign(ITEMS), "outside its table"),
    "another table's extent": (foreign(EXTENTS), "outside its table"),
    "another table's block": (foreign(BLOCKS), "outside its table"),
    "an inode's row": (foreign(5), "outside its table"),
    "an index entry": (foreign(0x12), "outside its table"),
    "a claim on stored blocks": (with_another_tables_blocks, "a block of it is missing"),
    "no block": (without(BLOCKS), "a block of it is missing"),
    "no extent": (without(EXTENTS), "its extents are missing"),
    "no chunk": (without(RECORDS), "records from number 1 are missing"),
    "a cycle": (with_a_cycle, "inside itself"),
    "a slash in a name": (renamed(b"a/b"), "its key is malformed"),
    "a wrong slice": (renamed(b"text", 1), "its key is malformed"),
    "a wrong key attribute": (edited(b"ann", b"ann", b"bob"), "differ from its key"),
    "a cut record": (edited(b"text", b"words", b"w"), "attributes are damaged"),
    "text that is not UTF-8": (edited(b"text", b"words", b"wo\xffds"), "not UTF-8"),
    "a time in the future": (from_the_future, "ahead of this server's clock"),
    "a repeat in a unique index": (with_a_repeat, "by_n"),
    "another schema for its indexes": (with_another_schema, "two schemas"),
}


@pytest.mark.parametrize("forgery", FORGERIES)
def test_a_forged_backup_is_refused_with_its_cause(site, forgery):
    change, cause = FORGERIES[forgery]
    rows = copy.copy(site.table)
    change(rows, site.store)
    wire.assert_invalid(site.send(rows.backup()), cause)
    assert not exists(site.api, NEW)


def test_a_frame_decompresses_only_to_its_limit(site):
    bomb = compress(bytes(FRAME_BYTES + 1))
    # The second says that it holds little.
    size = struct.pack("<I", FRAME_BYTES + 1)
    for content in bomb, bomb.replace(size, struct.pack("<I", 70_000)), b"not zstd":
        backup = sealed([site.table.header, b"r" + content, b"e"])
        wire.assert_invalid(site.send(backup), "a compressed frame")


def test_a_backup_with_any_byte_changed_is_refused_or_gives_a_sound_table(site):
    choose, statuses = random.Random(1), set()
    small = [key for key in site.table if key[0] != BLOCKS]
    for _ in range(rounds(100)):
        rows, key = copy.copy(site.table), choose.choice(small)
        both = bytearray(key + rows.pop(key))
        both[choose.randrange(min(len(both), len(key) + 120))] ^= 1 << choose.randrange(8)
        rows[bytes(both[: len(key)])] = bytes(both[len(key) :])
        status = site.send(rows.backup()).status
        statuses.add(status)
        if status == 200:
            tree(site.api, NEW, "**")
            site.api.ok("DropTable", NEW, Purge=True)
    assert statuses - {404} == {200, 400}
