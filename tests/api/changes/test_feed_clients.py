"""`sheaf feed`, `sheaf changes`, and the same through sheafdb."""

import json
import runpy
from datetime import UTC, date, datetime
from decimal import Decimal
from urllib.parse import urlsplit

import pytest
import sheafdb
import wire
from cli_harness import MISSING, Cli
from harness import ROOT, Api
from row_groups import eventually, fill, meanwhile


def test_the_command_sets_a_feed_and_prints_it(sheaf, api, table):
    sheaf.fails("feed", "off", table, status=MISSING)
    assert "keys, new, old or both" in sheaf.fails("feed", "on", table, "--images", "off")
    sheaf("feed", "on", table, "--keep", 600)
    assert sheaf.rows("feed", "show", table) == [{"images": "both", "keep_seconds": 600}]
    sheaf("put", table + "a", '{"price": {"$decimal": "1.5"}}')
    sheaf("rm", table + "a")
    fill(api, table, {f"k{n}": {} for n in range(1100)})
    first, second, *others = lines = sheaf.rows("changes", table)
    price = {"price": {"$decimal": "1.5"}}
    assert list(first) == ["kind", "key", "time", "transaction", "new"] and len(others) == 1100
    assert (first["kind"], first["key"], first["new"]) == ("insert", "a", price)
    assert (second["kind"], second["old"]) == ("delete", price)
    assert sheaf.rows("changes", table, "--from", second["time"]) == lines[1:]
    halves = [sheaf.rows("changes", table, "--segment", n, "--segments", 2) for n in (0, 1)]
    assert all(halves) and len(halves[0] + halves[1]) == len(lines)
    sheaf("feed", "on", table, "--images", "keys")
    sheaf("feed", "on", table, "--keep", 700)
    assert sheaf.rows("feed", "show", table) == [{"images": "keys", "keep_seconds": 700}]
    sheaf("feed", "off", table)
    assert "sheaf feed on" in sheaf.fails("changes", table, "--follow")


def test_a_cursor_file_carries_on_from_run_to_run(sheaf, api, table, tmp_path):
    sheaf("feed", "on", table, "--images", "keys")
    wire.put(api, table + "earlier")
    file = tmp_path / "cursor"
    command = ["changes", table, "--from", "now", "--cursor-file", file]
    assert sheaf.rows(*command) == []
    for name in "ab":
        wire.put(api, table + name)
        assert [line["key"] for line in sheaf.rows(*command)] == [name]
        file.write_text(f"\ufeff {file.read_text()}\r\n")
    assert sheaf.rows(*command) == []

    sheaf.fails("changes", table, "--cursor-file", tmp_path / "missing/cursor")
    api.ok("DropTable", table)
    assert str(file) in sheaf.fails(*command)
    file.write_text("notes")
    assert "not a cursor" in sheaf.fails(*command) and file.read_text() == "notes"


def test_following_goes_on_across_a_restart(start_server, tmp_path):
    server, file = start_server(), tmp_path / "cursor"
    server.listen = urlsplit(server.url).netloc
    sheaf = Cli(server.url)
    sheaf("feed", "on", "bigdata/t")
    with sheaf.start("changes", "bigdata/t", "--follow", "--cursor-file", file) as follower:
        try:
            eventually(file.exists)
            for name, interrupt in [("a", server.stop), ("b", server.kill), ("c", None)]:
                wire.put(Api(server.url), f"/bigdata/t/{name}")
                assert json.loads(follower.stdout.readline())["key"] == name
                if interrupt:
                    interrupt()
                    server.start()
            sheaf("rm", "-r", "bigdata/t")
            assert follower.wait(60) == 1 and b"dropped" in follower.stderr.read()
        finally:
            follower.kill()


def test_sheafdb_gives_changes_with_values_and_keys(db, table_name):
    columns = {"n": int, "day": date, "price": Decimal}
    orders = db.table("bigdata", table_name)
    orders.create(columns, key="email", sorting_key="n", partition_by=["day"])
    orders.set_changes("both", keep_for=600)
    assert (orders.describe().changes, orders.describe().keep_changes_for) == ("both", 600)
    row = {"email": "a.b/c", "n": 1, "day": date(2025, 1, 2), "price": Decimal("1.5")}
    orders.put_rows([row])
    changes = orders.changes()
    before = changes.cursor
    [inserted] = changes
    assert (inserted.kind, inserted.old, inserted.new) == ("insert", None, row)
    assert orders.get(inserted.key) == row
    assert abs((datetime.now(UTC) - inserted.time).total_seconds()) < 600
    assert list(orders.changes(cursor=before)) == list(orders.changes(inserted.time)) == [inserted]

    following = orders.changes(cursor=changes.cursor, follow=True)
    orders.delete(inserted.key)
    assert next(following).old == row
    orders.set_changes("off")
    with pytest.raises(sheafdb.TableGoneError, match="turned off"):
        next(following)
    with pytest.raises(TypeError, match="not both"):
        orders.changes("now", cursor=before)


def test_sheafdbs_cursor_never_lies_past_a_change_that_was_not_given(db, api, table, table_name):
    rows = db.table("bigdata", table_name)
    rows.set_changes("keys")
    fill(api, table, {f"k{n}": {} for n in range(1200)})
    changes = rows.changes()
    first = next(changes)
    assert next(rows.changes(cursor=changes.cursor)) == first
    pages = changes.pages()
    assert len(next(pages)) == 999
    assert list(rows.changes(cursor=changes.cursor)) == next(pages) and list(pages) == []
    assert sum(len(list(rows.changes(segment=(n, 2)))) for n in (0, 1)) == 1200


def test_the_examples_replica_has_no_gap(db, api, table, table_name):
    rows = db.table("bigdata", table_name)
    for partition in range(3):
        fill(api, f"{table}p={partition}/", {f"k{n}": {"text": "x" * 4000} for n in range(300)})
    rows.set_changes("new")
    replica_of = runpy.run_path(str(ROOT / "examples/replica.py"))["Replica"]

    def scanned():
        return {row.pop("__name"): row for row in rows.scan()}

    replica, *_ = meanwhile(
        api,
        lambda _: replica_of(rows),
        lambda own, n: wire.put(own, f"{table}p={n % 3}/k{n * 7 % 300}", n=n),
        lambda own, n: wire.delete(own, f"{table}p={n % 3}/k{n * 11 % 300}"),
    )
    api.ok("DropTable", table + "p=1/")
    replica.catch_up()
    assert replica.rows == scanned()
    with rows.overwrite() as staged:
        staged.put("only", {"n": 1})
    replica.catch_up()
    assert replica.rows == scanned() == {"only": {"n": 1}}
