"""Copies, dropped tables and deletions, from `sheaf` and from sheafdb."""

from datetime import UTC, datetime, timedelta

import pytest
import sheafdb
from cli_harness import MISSING
from copies import moment
from row_groups import contents, exists, fill

ROWS = {f"k{n}": {"n": n} for n in range(4)}


def test_the_command_winds_back_a_bad_deletion(sheaf, api, table):
    orders, before = table + "orders/", table + "before/"
    api.ok("SetTable", orders, Changes="both")
    fill(api, orders, ROWS)
    at = moment()
    deletion = "table", "delete-rows", orders, "n >= :n", "--value", "n=1"
    assert sheaf.rows(*deletion, "--dry-run") == [{"would_delete": 3}]
    assert sheaf.rows(*deletion) == [{"deleted": 3}]
    [copied] = sheaf.rows("table", "copy", orders, before, "--at", at)
    assert (copied["state"], copied["rows"]) == ("done", 4)
    assert sheaf.rows("table", "copy", orders, before, "--id", copied["id"]) == [copied]
    assert "exists" in sheaf.fails("table", "copy", orders, before)
    sheaf("mv", "--replace", before, orders)
    assert contents(api, orders) == ROWS

    [old] = sheaf.rows("table", "dropped", table)
    assert (old["table"], old["cause"]) == (orders.strip("/"), "replaced")
    assert old in sheaf.rows("table", "dropped")
    assert "--replace" in sheaf.fails("table", "undrop", orders)
    assert "own container" in sheaf.fails("table", "undrop", orders, "--to", "users/t")
    sheaf("table", "undrop", orders, "--id", old["id"], "--to", before)
    assert contents(api, before) == {"k0": {"n": 0}}


def test_the_command_purges_only_what_it_is_asked_to(sheaf, api, table):
    fill(api, table, ROWS)
    sheaf.fails("table", "purge", table, status=MISSING)
    sheaf("rm", "-r", table)
    fill(api, table, ROWS)
    sheaf("table", "purge", table)
    assert (contents(api, table), sheaf.rows("table", "dropped", table)) == (ROWS, [])
    assert "-r" in sheaf.fails("rm", "--purge", table)
    sheaf("rm", "-r", "--purge", table)
    assert (exists(api, table), sheaf.rows("table", "dropped", table)) == (False, [])


def test_an_unset_shell_variable_does_not_pass_for_a_flag_that_is_left_out(sheaf, api, table):
    orders, other = table + "orders/", table + "other/"
    fill(api, orders, ROWS)
    assert "At is ''" in sheaf.fails("table", "copy", orders, other, "--at", "")
    assert "Id is empty" in sheaf.fails("table", "copy", orders, other, "--id", "")
    sheaf("rm", "-r", orders)
    sheaf.fails("table", "purge", orders, "--id", "", status=MISSING)
    for flag in ("--id", "--to"):
        sheaf.fails("table", "undrop", orders, flag, "")
    assert not exists(api, orders) and not exists(api, other)
    assert len(sheaf.rows("table", "dropped", table)) == 1


def test_the_package_winds_back_a_bad_deletion(db, api, table, table_name):
    orders = db.table("bigdata", f"{table_name}/orders")
    orders.set_changes("old")
    fill(api, table + "orders/", ROWS)
    at = datetime.fromtimestamp(moment(), UTC)
    assert orders.delete_rows("n >= :n", values={"n": 1}, dry_run=True) == 3
    assert orders.delete_rows("n >= :n", values={"n": 1}) == 3
    assert orders.copy(table_name, container="users").count() == 1
    with pytest.raises(sheafdb.InvalidArgumentError, match="turned on"):
        orders.copy(f"{table_name}/before", at=at - timedelta(days=1))
    orders.copy(f"{table_name}/before", at=at).rename(orders.path, replace=True)
    assert orders.count() == 4

    [old] = db.dropped_tables("bigdata", table_name)
    assert (old.path, old.cause) == (orders.path, "replaced")
    assert old.kept_until - old.dropped_at == timedelta(days=1)
    with pytest.raises(sheafdb.NotEmptyError):
        orders.undrop()
    assert orders.undrop(replace=True).count() == 1
    orders.drop(purge=True)
    [old] = db.dropped_tables("bigdata", table_name)
    orders.purge_dropped(old.id)
    with pytest.raises(sheafdb.NotFoundError):
        orders.undrop()
    db.table("users", table_name).drop()
