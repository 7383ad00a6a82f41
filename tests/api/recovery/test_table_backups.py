"""One table is backed up, listed, and restored into a running server."""

import gzip
import random
import time
from contextlib import closing

import pytest
import sheafdb
import wire
from async_tests import in_event_loop
from backups import SHOP, backup_of_table, fill_shop, restore_table, shop_state
from checks import Rows, assert_whole
from cli_harness import MISSING, Cli
from harness import ROOT, Api, Server, rounds
from indexes import found, plan_of, settled
from row_groups import contents, eventually, exists, fill, meanwhile, transact, tree, update

from tests.upgrade import compressed_sample
from tests.upgrade.sample import backup_of

UPGRADE = ROOT / "tests/upgrade"


class Shop:
    """A server with the table SHOP, and backups of that and of the whole store."""

    def __init__(self, folder):
        self.server = Server(folder / "data", "--collect-after", 0).start()
        self.api, self.cli = Api(self.server.url), Cli(self.server.url)
        fill_shop(self.api)
        wire.put(self.api, "/bigdata/other/k", secret="of another table")
        self.state = shop_state(self.api)
        self.of_table, self.of_store = folder / "table.sheaf", folder / "store.sheaf"
        self.cli("backup", self.of_table, "--table", SHOP)
        self.cli("backup", self.of_store)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    shop = Shop(tmp_path_factory.mktemp("shop"))
    yield shop
    assert shop.server.stop() == 0
    assert_whole(shop.server)


@pytest.mark.parametrize("source", ["of_table", "of_store"])
def test_a_table_comes_back_beside_itself(shop, source):
    copy = f"/users/copies/{source}/"
    said = shop.cli("restore", getattr(shop, source), "--table", SHOP, "--to", copy)
    assert b"with 346 rows and 4 files" in said
    assert shop_state(shop.api, copy) == shop.state

    # It shares nothing with the table that it came from, and its indexes and feed are kept up.
    wire.put(shop.api, copy + "month=1/new", n=7)
    wire.write(shop.api, copy + "files/blocks", b"more", append=True)
    assert found(shop.api, copy, "n == 7") == ["new", "o7", "o7"]
    wire.assert_invalid(
        shop.api.call("PutItem", copy + "month=1/x", Item=wire.typed(code="c1")), "by_code"
    )
    changes = shop.api.ok("GetChanges", copy, From="start")["Changes"]
    assert [it["Key"] for it in changes] == ["month=1/new"]
    shop.api.ok("DropTable", copy, Purge=True)
    assert shop_state(shop.api) == shop.state


def test_a_tables_backup_goes_to_its_old_path_of_another_server(shop, start_server):
    server = start_server("--access-key", "own")
    Cli(server.url, "own")("restore", "-", stdin=shop.of_table.read_bytes())
    server.kill()
    assert_whole(server)
    assert shop_state(Api(server.start().url, "own")) == shop.state


def test_a_table_inside_a_tables_backup_comes_back_alone(shop):
    shop.cli("restore", shop.of_table, "--table", SHOP + "named", "--to", "users/inner")
    assert tree(shop.api, "/users/inner/") == tree(shop.api, SHOP + "named/")
    # Its index is ready at once, and has the key that only the schema gives.
    ordered = shop.api.scan("/users/inner/", "Query", FilterExpression="k == 100", OrderBy="k")
    assert wire.names_of(ordered) == ["100"]
    assert shop.api.ok("DescribeTable", "/users/inner/")["Indexes"][0]["State"] == "ready"


def test_a_tables_backup_holds_nothing_else(shop):
    rows = Rows(shop.of_table.read_bytes())
    assert {key[0] for key in rows} == {1, 2, 3, 4, 0x32}
    assert all(key[10:13] == b"d.e" for key in rows.keys_in(1))
    assert not any(b"other" in key or b"of another table" in row for key, row in rows.items())


def test_a_backups_tables_are_listed_and_verified_without_a_server(shop):
    offline = Cli(shop.server.url, "unused")
    listed = {
        it["table"]: (it["kind"], it["rows"], it["files"])
        for it in offline.rows("restore", shop.of_store, "--list")
    }
    assert listed == {
        "bigdata/other": ("named", 1, 0),
        "bigdata/shop": ("declared", 300, 0),
        "bigdata/shop/events": ("stream", 3, 0),
        "bigdata/shop/files": ("files", 0, 4),
        "bigdata/shop/long": ("named", 2, 0),
        "bigdata/shop/named": ("named", 41, 0),
    }
    in_table = [it["table"] for it in offline.rows("restore", shop.of_table, "--list")]
    assert in_table == list(listed)[1:]
    assert b"is whole: 6 tables, 347 rows, 4 files" in offline("verify", shop.of_store)
    assert b"of bigdata/shop," in offline("verify", "-", stdin=shop.of_table.read_bytes())


def test_mistakes_are_refused_with_their_cause_and_change_nothing(shop, tmp_path):
    fails, store, table = shop.cli.fails, shop.of_store, shop.of_table
    assert "exists" in fails("restore", table)
    assert "exists" in fails("restore", store, "--table", "bigdata/other", "--to", SHOP)
    assert "--table" in fails("restore", store)
    assert "--list" in fails("restore", store, "--table", "bigdata/none", status=MISSING)
    outside = "--table", "bigdata/other", "--to", "users/new"
    assert "holds no table" in fails("restore", table, *outside, status=MISSING)
    assert "no container" in fails("restore", table, "--to", "none/t", status=MISSING)
    for path in ("users", "users/new/month=1"):
        assert "a container or a partition" in fails("restore", table, "--to", path)
        assert "a container or a partition" in fails("backup", "-", "--table", path)
    assert "running server" in fails("restore", table, "--data", tmp_path / "data")
    assert "running server" in fails("restore", store, *outside, "--data", tmp_path / "data")
    fails("backup", tmp_path / "file", "--table", "bigdata/none", status=MISSING)
    wire.assert_invalid(restore_table(shop.api, table.read_bytes(), "/users/new/?form=x"), "from=")
    assert list(tmp_path.iterdir()) == [] and not exists(shop.api, "/users/new/")
    assert shop_state(shop.api) == shop.state


def test_a_damaged_backup_restores_nothing_and_fails_to_verify(shop):
    whole, choose = shop.of_table.read_bytes(), random.Random(1)
    for at in [40, len(whole) - 1, choose.randrange(len(whole))]:
        for content in whole[:at], whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :]:
            for words in ["verify", "-"], ["restore", "-", "--to", "users/damaged"]:
                message = shop.cli.fails(*words, stdin=content)
                assert "truncated" in message or "altered" in message
    assert not exists(shop.api, "/users/damaged/")


def test_a_name_that_is_taken_during_the_restore_keeps_its_table(shop):
    def body():
        yield shop.of_table.read_bytes()[:-1]
        with closing(Api(shop.server.url)) as other:
            wire.put(other, "/users/raced/mine", n=1)
        yield shop.of_table.read_bytes()[-1:]

    assert restore_table(shop.api, body(), "/users/raced/").status == 409
    assert tree(shop.api, "/users/raced/") == {"mine": {"n": 1}}


@pytest.mark.parametrize("victim", ["server", "client"])
def test_a_killed_restore_leaves_the_whole_table_or_nothing(shop, start_server, victim):
    server = start_server("--collect-after", 0, fault="power-cut")
    backup, choose = shop.of_table.read_bytes(), random.Random(victim)
    cuts = choose.sample(range(len(backup)), rounds(2))
    # The last two have sent all: one is killed as it ends, and the other after it has.
    for sent, waits in [*((it, False) for it in [*cuts, len(backup)]), (len(backup), True)]:
        with Cli(server.url).start("restore", "-") as client:
            client.stdin.write(backup[:sent])
            client.stdin.flush()
            if sent == len(backup):
                client.stdin.close()
                time.sleep(choose.uniform(0, 0.1))
            assert not waits or client.wait(60) == 0
            (server if victim == "server" else client).kill()
            client.kill()
        # A restore that has all its bytes may outlive its client, so a stop waits for that.
        if victim == "client" and sent == len(backup):
            server.stop()
        api = Api((server.start() if server.process.poll() is not None else server).url)
        if exists(api, SHOP):
            assert sent == len(backup) and shop_state(api) == shop.state
            api.ok("DropTable", SHOP, Purge=True)
        else:
            assert client.returncode != 0
    # What the others wrote is freed.
    eventually(lambda: {key[0] for key in Rows(backup_of(api))} == {1})
    assert server.stop() == 0
    assert_whole(server)


def test_a_tables_backup_is_one_state_of_a_busy_table(api, table):
    source, groups = table + "source/", [f"g{n}" for n in range(40)]
    fill(api, source, dict.fromkeys(groups, {"n": 0, "pad": "x" * 30_000}))

    def transfer(own, turn):
        giver, taker = random.Random(turn).sample(groups, 2)
        steps = update(giver, "n = n - 1"), update(taker, "n = n + 1")
        transact(own, source, *steps, CrossGroup=True)

    backups, _ = meanwhile(api, lambda own: [backup_of_table(own, source) for _ in "abc"], transfer)
    for number, backup in enumerate(backups):
        assert restore_table(api, backup, f"{table}{number}/").status == 200
        numbers = [it["n"] for it in contents(api, f"{table}{number}/", "n").values()]
        assert (len(numbers), sum(numbers)) == (len(groups), 0)


def test_a_restore_brings_back_no_key_unless_it_is_of_the_whole_store(start_server, tmp_path):
    server, file = start_server("--access-key", "own"), tmp_path / "backup"
    api, cli = Api(server.url, "own"), Cli(server.url, "own")
    wire.put(api, "/bigdata/t/k", n=1)
    api.ok("CreateKey", "/", Name="ann", Role="read-only", Tables=["bigdata/t"])
    nightly = api.ok("CreateKey", "/", Name="nightly", Role="backup")["Key"]
    Cli(server.url, nightly)("backup", file)
    assert "role" in Cli(server.url, nightly).fails("restore", file, "--table", "bigdata/t")
    api.ok("RevokeKey", "/", Name="ann")
    cli("restore", file, "--table", "bigdata/t", "--to", "users/u")
    assert [key["Name"] for key in api.ok("ListKeys", "/")["Keys"]] == ["nightly"]
    [line] = (it for it in server.log.read_text().splitlines() if '"restore"' in it)
    assert "users/u" in line and "bigdata/t" in line

    said = cli("restore", file, "--data", tmp_path / "new").decode().splitlines()
    assert "2 access keys. Revoke again" in said[1]
    assert said[2:] == ["  ann (read-only, for bigdata/t)", "  nightly (backup)"]


def test_a_key_for_some_tables_backs_up_and_restores_only_those(start_server):
    server = start_server("--access-key", "own")
    api = Api(server.url, "own")
    for name in ("mine", "theirs"):
        wire.put(api, f"/bigdata/{name}/k", n=1)
    key = api.ok("CreateKey", "/", Name="team", Role="read-write", Tables=["bigdata/mine"])["Key"]
    team, theirs = Api(server.url, key), backup_of_table(api, "/bigdata/theirs/")
    api.ok("DropTable", "/bigdata/theirs/")
    assert team.call("BackupTable", "/bigdata/theirs/").status == 403
    # The path that counts is the one that the table gets, also if the backup names it.
    assert restore_table(team, theirs).status == 403
    assert restore_table(team, backup_of_table(team, "/bigdata/mine/"), "/bigdata/x/").status == 403
    assert restore_table(team, theirs, "/bigdata/mine/old/").status == 200


@pytest.mark.parametrize(
    "sample", sorted(UPGRADE.glob("*/backup.gz")), ids=lambda it: it.parent.name
)
def test_an_earlier_releases_backup_verifies(sample, sheaf):
    assert b" is whole: " in sheaf("verify", "-", stdin=gzip.decompress(sample.read_bytes()))


@pytest.mark.parametrize("sample", ["52c483f-rocksdb", "format-2-indexes", "format-2-tables"])
def test_each_table_of_an_earlier_releases_backup_comes_back(sample, restore):
    backup = gzip.decompress((UPGRADE / sample / "backup.gz").read_bytes())
    server = restore(Rows(backup)).start()
    api, cli = Api(server.url), Cli(server.url)
    tables = [it["table"] for it in cli.rows("restore", "-", "--list", stdin=backup)]
    assert tables
    for number, table in enumerate(tables):
        old, new = f"/{table}/", f"/projects/{number}/"
        assert restore_table(api, backup, new, table).status == 200
        items = tree(api, old, "__size,__mtime_secs,__mtime_nsecs,*")
        assert tree(api, new, "__size,__mtime_secs,__mtime_nsecs,*") == items
        for name in (name for name, item in items.items() if item["__size"] > 0):
            assert wire.read(api, new + name) == wire.read(api, old + name), name
        for index in api.ok("DescribeTable", old).get("Indexes", []):
            assert index["State"] != "ready" or settled(api, new, index["Name"])["State"] == "ready"
    assert server.stop() == 0
    assert_whole(server)


def test_the_sample_of_a_compressed_backup_comes_back(api, table):
    backup = gzip.decompress((UPGRADE / "format-2-compressed/backup.gz").read_bytes())
    assert restore_table(api, backup, table).status == 200
    assert wire.read(api, table + "files/large") == compressed_sample.BODY
    assert (plan_of(api, table, "n == 1"), found(api, table, "n == 1")) == ("by_n", ["1", "4"])


def test_sheafdb_backs_up_verifies_and_restores(shop, tmp_path):
    file = tmp_path / "backup"
    with sheafdb.Client(shop.server.url) as db:
        taken = db.table("bigdata", "shop").backup(file)
        assert file.stat().st_mode & 0o777 == 0o600 and abs(taken.timestamp() - time.time()) < 600
        held = db.verify_backup(file)
        assert (held.time, held.table, held.access_keys) == (taken, "bigdata/shop", [])
        assert (held.tables[0].path, held.tables[0].rows) == ("bigdata/shop", 300)
        assert db.table("users", "py").restore(file) == taken
        assert shop_state(shop.api, "/users/py/") == shop.state

        with pytest.raises(sheafdb.NotEmptyError):
            db.table("users", "py").restore(file)
        with pytest.raises(sheafdb.NotFoundError):
            db.table("bigdata", "none").backup(file)
        assert list(tmp_path.iterdir()) == [file] and db.verify_backup(file) == held
        file.write_bytes(b"x" + file.read_bytes())
        with pytest.raises(sheafdb.InvalidArgumentError, match="not a backup"):
            db.verify_backup(file)


@in_event_loop
async def test_the_async_client_restores_a_table_of_a_whole_store(start_server, tmp_path):
    async with sheafdb.AsyncClient(start_server().url) as db:
        table = db.table("bigdata", "a b&c")
        await table.put("k", {"n": 1})
        await db.backup(tmp_path / "backup")
        await table.drop()
        await table.restore(tmp_path / "backup")
        await db.table("users", "t").restore(tmp_path / "backup", "bigdata/a b&c")
        assert await table.get("k") == await db.table("users", "t").get("k") == {"n": 1}
