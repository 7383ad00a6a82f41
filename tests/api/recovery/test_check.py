"""`sheaf check` names each kind of damage, and a damaged store never gives a wrong value."""

import gzip
import random
import shutil
import struct
from contextlib import closing, suppress
from http.client import HTTPException

import pytest
import wire
from backups import fill_store
from checks import Rows, assert_whole, fingerprint, flip, run
from harness import ROOT, Api, Server
from row_groups import contents, eventually, fill

META, ITEMS, BLOCKS, EXTENTS, INODES, UPLOADS, GARBAGE = range(1, 8)


class Sample(Rows):
    """The rows that tests/upgrade/sample.py wrote."""

    def __init__(self):
        super().__init__(gzip.decompress((ROOT / "tests/upgrade/format-1/backup.gz").read_bytes()))

    def item(self, order_key):
        return next(key for key in self.keys_in(ITEMS) if key[10:] == order_key)

    def entry(self, name):
        return self.keys_in(META, name + b".\1")[0]

    def directory_id(self, name):
        return self[self.entry(name)][1:9][::-1]

    def extents(self, name):
        record = self[self.item(name + b".\1")]
        return [key for key in self.keys_in(EXTENTS) if key[1:9][::-1] in record]

    def block(self):
        upload = self[self.extents(b"blocks")[0]][1:9][::-1]
        return next(key for key in self.keys_in(BLOCKS) if key[1:9] == upload)

    def inode(self):
        return next(key for key in self.keys_in(INODES) if self[key].endswith(b"inline"))

    def patch(self, key, at, data):
        self[key] = self[key][:at] + data + self[key][at + len(data) :]

    def cut(self, key):
        self[key] = self[key][:-1]

    def add(self, space, id_bytes, suffix, value=b""):
        self[bytes([space]) + id_bytes + b"\0." + suffix] = value

    def add_garbage(self, kind, id_bytes):
        self.add(GARBAGE, bytes(8), bytes(7) + b"\1" + kind + id_bytes, b"\1")

    def move_to_next_slice(self, key):
        self[key[:9] + bytes([(key[9] + 1) % 64]) + key[10:]] = self.pop(key)


def number(value):
    return struct.pack("<Q", value)


# What the check must print, and how to bring it about.
DAMAGE = {
    "bigdata/values/all: an item's record has the unknown format": lambda s: s.patch(
        s.item(b"all.\1"), 0, b"\7"
    ),
    "bigdata/values/all: an item's stored attributes": lambda s: s.cut(s.item(b"all.\1")),
    "bigdata/values/all: its attributes are out of order": lambda s: s.patch(
        key := s.item(b"all.\1"), s[key].index(b"blob"), b"zzzz"
    ),
    "bigdata/values/empty: its key is": lambda s: s.move_to_next_slice(s.item(b"empty.\1")),
    "bigdata/values/long.record: a part": lambda s: s.pop(s.keys_in(ITEMS, b"long.\3")[0]),
    "bigdata/values/long: the start of a long": lambda s: s.pop(s.item(b"long.\2record")),
    "users/ann/blocks: a block of its body is missing": lambda s: s.pop(s.block()),
    "users/ann/blocks: a block of its body is missing or cut": lambda s: s.cut(s.block()),
    "users/ann/blocks: its blocks are also": lambda s: s.add_garbage(b"k", s.block()[1:9]),
    "users/ann/blocks: its blocks are": lambda s: s.add(UPLOADS, s.block()[1:9], b""),
    "users/ann/extents: its extents are missing or wrong from byte 0 ": lambda s: s.pop(
        s.extents(b"extents")[0]
    ),
    "users/ann/extents: its extents are missing or wrong from byte 5000 ": lambda s: s.pop(
        s.extents(b"extents")[1]
    ),
    "users/ann/sparse: an extent": lambda s: s.patch(s.extents(b"sparse")[0], 0, b"?"),
    "users/ann/sparse: its body is": lambda s: s.add_garbage(b"b", s.extents(b"sparse")[0][1:9]),
    "users/ann/inline: its row in the inode index": lambda s: s.pop(s.inode()),
    "users/ann/inline: it is in the inode index": lambda s: s.pop(s.item(b"inline.\1")),
    "users/ann/: its entry does not say": lambda s: s.patch(s.entry(b"ann"), 9, b"\0"),
    "the catalog: a directory's entry is damaged": lambda s: s.cut(s.entry(b"ann")),
    "the catalog: a row is malformed": lambda s: s.cut(s.keys_in(META, b"c.nextra")[0]),
    "users/: the entry of one of its subdirectories": lambda s: s.pop(s.entry(b"ann")),
    "it holds items, but is not in the catalog": lambda s: s.pop(s.entry(b"split")),
    "/day=1/: no path leads to it": lambda s: s.pop(s.entry(b"lasting")),
    "/: no path leads to it": lambda s: s.pop(s.keys_in(META, b"c.nextra")[0]),
    "users/ann/: the row that names its parent": lambda s: s.pop(
        s.keys_in(META, b"d.p" + s.directory_id(b"ann"))[0]
    ),
    "the directory 'ann' has the id of": lambda s: s.add_garbage(b"d", s.directory_id(b"ann")),
    "extra/: the container has no root": lambda s: s.patch(
        s.keys_in(META, b"c.nextra")[0], 0, number(99)
    ),
    "extra/: a new container would get its id": lambda s: s.patch(
        s.keys_in(META, b"c.c")[0], 0, number(3)
    ),
    "bigdata/split/: a new directory would get its id": lambda s: s.patch(
        s.keys_in(META, b"d.c")[0], 0, number(1)
    ),
    "extra/after/: a region boundary": lambda s: s.patch(s.keys_in(META, b"m.")[0], 0, b"?"),
    "the catalog: the access key 'ann'": lambda s: s.update({b"\1" + bytes(9) + b"k.ann": b"\1"}),
    "the garbage queue: an entry": lambda s: s.add_garbage(b"?", number(1)),
}
LEFTOVERS = {
    "the blocks: 1 belong to no file": lambda s: s.add(BLOCKS, number(1), bytes(8)),
    "the extents: 1 bodies belong to no file": lambda s: s.add(EXTENTS, number(1), bytes(8)),
}


def check_after(location, *changes):
    sample = Sample()
    for change in changes:
        change(sample)
    assert run("restore", "-", *location, stdin=sample.backup())[0] == 0
    return run("check", *location)


@pytest.mark.embedded
@pytest.mark.parametrize("finding", DAMAGE | LEFTOVERS)
def test_each_kind_of_fault_in_the_rows_is_named(finding, tmp_path):
    status, output, errors = check_after(["--data", tmp_path], (DAMAGE | LEFTOVERS)[finding])
    assert status == 1 and finding in output, output
    assert ("restore the latest backup" if finding in DAMAGE else "only take space") in errors


def test_one_run_names_several_faults(start_server):
    server = start_server()
    assert server.stop() == 0
    findings = [list(DAMAGE)[index] for index in [0, 4, 6, 14, 28]]
    status, output, _ = check_after(server.location, *(DAMAGE[it] for it in findings))
    assert status == 1 and len(output.splitlines()) == len(findings), output
    assert all(finding in output for finding in findings)


def test_an_unfinished_restore_is_told_from_damage(start_server):
    server = start_server()
    assert server.stop() == 0
    assert run("restore", "-", *server.location, stdin=Sample().backup()[:-1])[0] == 1
    status, _, errors = run("check", *server.location)
    assert status == 1 and "Run `sheaf restore` again" in errors


def files_of(folder):
    paths = [folder, *folder.rglob("*")]
    return {it: (it.stat().st_mtime_ns, it.is_file() and it.read_bytes()) for it in paths}


@pytest.mark.embedded
def test_a_check_changes_nothing_and_needs_a_store_at_rest(start_server, tmp_path):
    server = start_server()
    fill_store(server)
    assert "in use" in run("check", *server.location)[2]
    server.kill()
    before = files_of(server.data)
    summary = f"4 containers, 4 directories, 503 items, and {wire.MIB + 9} bytes in files"
    assert summary in assert_whole(server)
    assert files_of(server.data) == before

    status, _, errors = run("check", "--data", tmp_path / "typo")
    assert status == 1 and "not a Sheaf store" in errors and not (tmp_path / "typo").exists()


ITEMS_ON_DISK = {f"k{n}": {"b": random.Random(n).randbytes(1000)} for n in range(200)}
BODY = random.Random(0).randbytes(300_000)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A killed server's folder, with a table file, and three more writes in its log."""
    server = Server(tmp_path_factory.mktemp("original") / "data").start()
    fill(Api(server.url), "/bigdata/t/", ITEMS_ON_DISK)
    wire.write(Api(server.url), "/bigdata/file", BODY)
    server.kill()
    with closing(Api(server.start().url)) as api:
        for n in range(3):
            wire.put(api, "/bigdata/counter", n=n)
    server.kill()
    return server.data


class Copy(Server):
    def __init__(self, original, data, *flags):
        shutil.rmtree(data, ignore_errors=True)
        super().__init__(shutil.copytree(original, data), *flags)

    def file(self, pattern):
        return max(self.data.glob(f"rocksdb/{pattern}"), key=lambda path: path.stat().st_size)

    def refusal(self):
        before = fingerprint(self.data)
        status, _, errors = run("serve", *self.location, "--listen", "127.0.0.1:0")
        assert status == 1 and fingerprint(self.data) == before
        return errors


def unpadded_size(path):
    return len(path.read_bytes().rstrip(b"\0"))


def in_the_middle(path):
    flip(path, unpadded_size(path) // 2)


def halve(path):
    path.write_bytes(path.read_bytes()[: unpadded_size(path) // 2])


def remove(path):
    path.unlink()


@pytest.mark.embedded
@pytest.mark.parametrize(
    ("pattern", "harm", "finding"),
    [
        ("*.log", in_the_middle, "the log is damaged"),
        ("*.log", halve, "the log is damaged"),
        ("*.log", remove, "the log is damaged"),
        ("*.sst", halve, ".sst"),
        ("*.sst", remove, "No such file"),
        ("MANIFEST-*", in_the_middle, "cannot be opened"),
        ("MANIFEST-*", remove, "MANIFEST"),
        ("CURRENT", remove, "CURRENT"),
    ],
)
def test_a_store_that_has_lost_writes_is_not_served(original, tmp_path, pattern, harm, finding):
    copy = Copy(original, tmp_path / "data")
    harm(copy.file(pattern))
    status, output, errors = run("check", *copy.location)
    assert status == 1 and finding in output and "restore the latest backup" in errors, output
    for _ in range(2):
        assert "sheaf check" in copy.refusal()


@pytest.mark.embedded
def test_a_store_without_its_database_is_not_served(original, tmp_path):
    copy = Copy(original, tmp_path / "data")
    shutil.rmtree(copy.data / "rocksdb")
    assert "sheaf check" in copy.refusal()


@pytest.mark.embedded
def test_the_writes_after_a_damaged_one_outlive_refused_starts(original, tmp_path):
    copy = Copy(original, tmp_path / "data")
    items = {f"k{n}": {"text": f"the text of item {n}."} for n in range(200)}
    with closing(Api(copy.start().url)) as api:
        for name, item in items.items():
            wire.put(api, f"/bigdata/later/{name}", **item)
    copy.kill()
    offset = copy.file("*.log").read_bytes().index(b"the text of item 100.")
    flip(copy.file("*.log"), offset)
    for _ in range(3):
        assert "the log is damaged" in copy.refusal()
    flip(copy.file("*.log"), offset)
    try:
        assert contents(Api(copy.start().url), "/bigdata/later/") == items
    finally:
        copy.kill()


@pytest.mark.embedded
def test_an_operator_can_accept_the_loss_of_the_end_of_the_log(original, tmp_path):
    copy = Copy(original, tmp_path / "data")
    flip(copy.file("*.log"), unpadded_size(copy.file("*.log")) - 1)
    assert f"delete '{copy.data}/SYNCED'" in copy.refusal()
    (copy.data / "SYNCED").unlink()
    assert wire.get(Api(copy.start().url), "/bigdata/counter") == {"n": 1}
    copy.kill()
    assert_whole(copy)


def count_failed_reads(server):
    """Each read either fails or is right."""
    failures = 0

    def attempt(method, target, is_right, body=None, function=None):
        nonlocal failures
        with closing(Api(server.url)) as api, suppress(HTTPException, ConnectionError):
            reply = api.request(method, target, body, function and {"X-v3io-function": function})
            if reply.status != 500:
                assert reply.status == 200 and is_right(reply), target
                return
            assert "Corruption" in reply.json["Detail"]
        failures += 1

    expected = [wire.typed(**ITEMS_ON_DISK[name]) for name in sorted(ITEMS_ON_DISK)]
    keys = str({"Keys": sorted(ITEMS_ON_DISK), "AttributesToGet": "b"}).replace("'", '"')
    attempt("POST", "/bigdata/t/", lambda it: it.json["Items"] == expected, keys, "BatchGetItem")
    attempt(
        "POST",
        "/bigdata/t/",
        lambda it: sorted(map(str, it.json["Items"])) == sorted(map(str, expected)),
        '{"AttributesToGet": "b", "Limit": 1000}',
        "GetItems",
    )
    attempt("GET", "/bigdata?prefix=t/", lambda it: len(wire.objects_in(wire.xml_of(it))) == 200)
    attempt("GET", "/bigdata/file", lambda it: it.body == BODY)
    attempt("GET", "/_/backup", lambda it: len(Rows(it.body).keys_in(ITEMS)) == 202)
    return failures


@pytest.mark.embedded
def test_a_corrupt_block_gives_an_error_and_never_a_wrong_value(original, tmp_path):
    size = Copy(original, tmp_path / "data").file("*.sst").stat().st_size
    choose, outcomes = random.Random(1), set()
    # The indexes, filters and properties lie at the end, before a footer with no checksum.
    for offset in [
        *choose.sample(range(size), 8),
        *choose.sample(range(size - 2000, size - 53), 8),
    ]:
        copy = Copy(original, tmp_path / "data")
        flip(copy.file("*.sst"), offset)
        status, output, _ = run("check", *copy.location)
        assert status == 1 and copy.file("*.sst").name in output, offset
        before = fingerprint(copy.data)
        try:
            copy.start()
        except AssertionError:
            assert copy.stop() == 1 and "Corruption" in copy.log.read_text()
            assert fingerprint(copy.data) == before
            continue
        try:
            outcomes.add(count_failed_reads(copy))
        finally:
            copy.kill()
    assert max(outcomes) >= 3


@pytest.mark.embedded
def test_damage_that_a_compaction_meets_stops_writes_and_not_reads(original, tmp_path):
    copy = Copy(original, tmp_path / "data", "--memory", "8MiB")
    flip(copy.file("*.sst"), copy.file("*.sst").read_bytes().index(BODY[5000:5020]))
    try:
        api = Api(copy.start().url)

        def refusal():
            reply = api.call("PutItem", "/bigdata/big", Item=wire.typed(b=BODY))
            return reply.status != 200 and reply

        assert eventually(refusal).status == 500
        assert "`sheaf check`" in refusal().json["Detail"]
        assert wire.get(api, "/bigdata/t/k0") == ITEMS_ON_DISK["k0"]
    finally:
        assert copy.stop() == 0
