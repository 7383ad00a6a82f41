"""The functions and headers that the mount is built on, over plain HTTP."""

import stat

import pytest
import wire
from row_groups import STALE
from wire import ITEM_EXISTS, MIB, NOT_FOUND, TOO_LARGE, RawConnection, assert_invalid, error_of


def write_at(api, path, offset, body, **headers):
    return api.request("PUT", path, body, {"X-Sheaf-Offset": str(offset), **headers})


def test_a_write_at_an_offset_keeps_the_rest_and_fills_a_gap_with_zeros(api, table):
    wire.put(api, table + "f", n=1)
    for offset, body in [(0, b"abcdef"), (2, b"XY"), (8, b"Z"), (99, b"")]:
        assert write_at(api, table + "f", offset, body).status == 200
    assert wire.read(api, table + "f") == b"abXYef\0\0Z"
    assert api.ok("Truncate", table + "f", Size=3)["Size"] == 3
    assert api.ok("Truncate", table + "f", Size=5000)["Size"] == 5000
    assert wire.read(api, table + "f") == b"abX".ljust(5000, b"\0")
    assert wire.get(api, table + "f") == {"n": 1}


def test_a_bad_offset_is_refused(api, table):
    for offset in ("-1", "x", "1.5", 2**63):
        assert_invalid(write_at(api, table + "f", offset, b"x"), "X-Sheaf-Offset")
    assert_invalid(write_at(api, table + "f", 0, b"x", Range="-1"), "not both")
    for offset in (2**44, 2**63 - 1):
        assert error_of(write_at(api, table + "f", offset, b"x")) == TOO_LARGE
    with RawConnection(api) as raw:
        length = f"Content-Length: {64 * MIB + 1}"
        raw.send(raw.head("PUT", table + "f", "X-Sheaf-Offset: 0", length))
        assert error_of(raw.reply()) == TOO_LARGE
    assert wire.read(api, table + "f") is None


def test_an_id_follows_its_file_and_fits_no_other(api, table, table_name):
    wire.write(api, table + "f", b"first")
    file_id = api.ok("GetStatus", table + "f")["Id"]
    api.ok("Rename", table + "f", To=f"{table_name}/g")
    wire.write(api, table + "other", b"second")
    guard = {"X-Sheaf-If-Id": str(file_id)}
    assert api.request("GET", table + "g", None, guard).body == b"first"
    for path in (table + "f", table + "other"):
        replies = [
            api.request("GET", path, None, guard),
            api.request("PUT", path, b"x", guard),
            api.call("Truncate", path, Size=0, IfId=file_id),
            api.call("SetStatus", path, Mode=0, IfId=file_id),
        ]
        assert [error_of(reply) for reply in replies] == [STALE] * 4
    assert (wire.read(api, table + "f"), wire.read(api, table + "other")) == (None, b"second")


def test_a_set_time_lasts_until_the_next_write_and_is_never_the_version(api, table, table_name):
    wire.put(api, table + "k", n=1)
    before = api.ok("GetStatus", table + "k")
    after = api.ok("SetStatus", table + "k", Mode=0o640, Uid=17, Gid=18, Modified=5)
    assert (after["Modified"], after["Accessed"]) == (5, before["Accessed"])
    assert after["Changed"] > before["Changed"]
    assert wire.version_of(api.call("GetItem", table + "k")) == divmod(after["Changed"], 10**9)

    wire.put(api, table + "k", n=2)
    written = api.ok("GetStatus", table + "k")
    assert written["Modified"] == written["Changed"]
    owner = {"__mode": 0o100640, "__uid": 17, "__gid": 18}
    assert wire.get(api, table + "k", ",".join(owner)) == owner
    entry = wire.listing(api, table_name, prefix_info=1).find("Contents")
    assert [entry.findtext(name) for name in ("Mode", "UID", "GID")] == ["0100640", "11", "12"]


@pytest.mark.parametrize(("name", "kind"), [("x", stat.S_IFREG), ("x/", stat.S_IFDIR)])
def test_create_needs_a_parent_and_a_free_name(api, table, name, kind):
    assert error_of(api.call("Create", table + name)) == NOT_FOUND
    wire.write(api, table)
    created = api.ok("Create", table + name, Mode=0o700, Uid=5)
    assert (created["Mode"], created["Uid"]) == (kind | 0o700, 5)
    assert created.items() <= api.ok("GetStatus", table + "x").items()
    for taken in ("x", "x/"):
        assert error_of(api.call("Create", table + taken)) == ITEM_EXISTS


def test_bad_members_and_missing_files_are_refused(api, table):
    wire.write(api, table)
    assert_invalid(api.call("Create", table + "f", Mode=0o10000), "Mode")
    assert_invalid(api.call("Create", table + "f", LinkTo="x" * 4096), "LinkTo")
    assert_invalid(api.call("Truncate", table + "f"), "Size")
    assert_invalid(api.call("Truncate", table, Size=0), "directory")
    assert_invalid(api.call("SetStatus", table, Mtime=1), "Mtime")
    for function, members in [("GetStatus", {}), ("SetStatus", {}), ("Truncate", {"Size": 1})]:
        assert error_of(api.call(function, table + "f", **members)) == NOT_FOUND


def test_pages_of_statuses_agree_with_single_ones(api, table):
    wire.put(api, table + "a", n=1, __hidden=2)
    wire.put(api, table + "b", n=1)
    wire.write(api, table + "b/")
    wire.put(api, table + "c", long="x" * 2 * MIB)
    single = [{"Name": name, **api.ok("GetStatus", table + name)} for name in "abc"]
    assert [entry.get("Attributes") for entry in single] == [["n"], None, ["long"]]
    del single[2]["Attributes"]
    assert api.ok("ListStatus", table, Limit=2) == {"Entries": single[:2], "More": True}
    assert api.ok("ListStatus", table, After="b") == {"Entries": single[2:], "More": False}
