"""DropTable, Rename, CreateContainer and DeleteContainer, and their races with writes."""

import random

import pytest
import wire
from harness import rounds
from row_groups import (
    INVALID,
    concurrently,
    contents,
    exists,
    fill,
    meanwhile,
    put,
    refusal,
    subdirectories,
    transact,
    tree,
)
from wire import ITEM_EXISTS, NOT_EMPTY, NOT_FOUND

BODY = random.Random(0).randbytes(300_000)


def plant(api, directory):
    fill(api, directory, {"a.1": {"n": 1}, "b": {"n": 2}})
    fill(api, directory + "p=1/q=2/", {"c": {"n": 3}})
    wire.write(api, directory + "p=1/file", BODY)


@pytest.fixture
def rename(api, table, table_name):
    """Renames within the test's directory, and returns the reply."""
    return lambda old, new, **members: api.call(
        "Rename", table + old, To=f"{table_name}/{new}", **members
    )


def test_a_drop_takes_everything_below_and_nothing_beside(api, table):
    plant(api, table + "t/")
    fill(api, table, {"t": {"n": 4}})
    fill(api, table + "t2/", {"k": {"n": 5}})
    assert api.ok("DropTable", table + "t/") == {}
    assert tree(api, table) == {"t": {"n": 4}, "t2/k": {"n": 5}}
    assert not exists(api, table + "t/p=1/q=2/")
    assert wire.get(api, table + "t/p=1/q=2/c") is None
    assert api.request("GET", table + "t/p=1/file").status == 404

    fill(api, table + "t/p=1/", {"new": {}})
    assert tree(api, table + "t/") == {"p=1/new": {}}


def test_a_refused_drop_removes_nothing(api, table):
    plant(api, table)
    before = tree(api, table, "**")
    assert refusal(api.call("DropTable", table + "missing/")) == NOT_FOUND
    assert refusal(api.call("DropTable", table + "b")) == NOT_FOUND
    assert refusal(api.call("DropTable", table, TableName="p=1")) == INVALID
    assert tree(api, table, "**") == before


@pytest.mark.parametrize("target", ["new", "new/", "parents/are/made", "empty"])
def test_a_renamed_directory_keeps_everything_to_the_last_mtime(api, table, rename, target):
    plant(api, table + "old/")
    wire.write(api, table + "empty/")
    before = tree(api, table + "old/", "**")
    assert rename("old/", target).json == {}
    moved = f"{table}{target.rstrip('/')}/"
    assert tree(api, moved, "**") == before
    assert wire.read(api, moved + "p=1/file") == BODY
    assert not exists(api, table + "old/")
    assert wire.get(api, table + "old/p=1/q=2/c") is None


@pytest.mark.parametrize("target", ["g.2", "other", "taken", "parents/are/made"])
def test_a_renamed_object_keeps_all_but_its_mtime(api, table, rename, target):
    wire.write(api, table + "taken", b"replaced" * 1000)
    wire.write(api, table + "g.1", BODY)
    transact(api, table, put("g.1", {"n": 1}, TimeToLive=5000))
    kept = "*,__size,__ctime_secs,__ctime_nsecs,__expires_secs,__inode_number"
    before = wire.get(api, table + "g.1", kept)
    version = api.call("GetItem", table + "g.1").headers["X-v3io-transaction-verifier"]

    assert rename("g.1", target).json == {}
    assert (wire.get(api, table + "g.1"), wire.get(api, table + target, kept)) == (None, before)
    fetched = api.request("GET", table + target)
    assert fetched.body == BODY
    assert fetched.headers["X-v3io-transaction-verifier"] != version
    ctime = {"ctime-sec": before["__ctime_secs"], "ctime-nsec": before["__ctime_nsecs"]}
    assert api.request("GET", f"/bigdata/{before['__inode_number']}", headers=ctime).body == BODY


def test_the_trailing_slash_chooses_between_namesakes(api, table, rename):
    fill(api, table, {"x": {"n": 1}})
    fill(api, table + "x/", {"k": {"n": 2}})
    assert rename("x", "object").status == rename("x/", "directory").status == 200
    assert tree(api, table) == {"object": {"n": 1}, "directory/k": {"n": 2}}


def test_a_rename_onto_itself_loses_nothing(api, table, rename):
    plant(api, table + "d/")
    before = tree(api, table)
    assert rename("d/", "d").status == rename("d/p=1/file", "d/p=1/file").status == 200
    assert tree(api, table) == before
    assert wire.read(api, table + "d/p=1/file") == BODY


@pytest.mark.parametrize(
    ("old", "new", "members", "error"),
    [
        ("missing", "made/x", {}, NOT_FOUND),
        ("missing/", "made/x", {}, NOT_FOUND),
        ("d", "x", {}, NOT_FOUND),
        ("d/b/", "x", {}, NOT_FOUND),
        ("d/", "full", {}, NOT_EMPTY),
        ("d/", "nest", {}, NOT_EMPTY),
        ("d/p=1/", "d", {}, NOT_EMPTY),
        ("d/", "nest/empty", {"Overwrite": False}, ITEM_EXISTS),
        ("d/", "full", {"Overwrite": False}, ITEM_EXISTS),
        ("d/b", "full/k", {"Overwrite": False}, ITEM_EXISTS),
        ("d/", "d/inside", {}, INVALID),
        ("d/", "d/p=1/made/inside", {}, INVALID),
        ("d/", "../x", {}, INVALID),
        ("d/b", "x" * 256, {}, INVALID),
        ("d/b", "full/k", {"OverWrite": False}, INVALID),
        ("d/b", "full/k", {"Overwrite": "no"}, INVALID),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_refused_rename_changes_nothing(api, table, rename, old, new, members, error):
    plant(api, table + "d/")
    fill(api, table + "full/", {"k": {}})
    wire.write(api, table + "nest/empty/")
    before = tree(api, table, "**")
    assert refusal(rename(old, new, **members)) == error
    assert tree(api, table, "**") == before
    assert subdirectories(api, table) == ["d", "full", "nest"]


def test_a_rename_says_which_slash_is_wrong(api, table, rename):
    fill(api, table + "d/", {"k": {}})
    wire.assert_invalid(rename("d/k", "done/"), "object's new name")
    reply = rename("d", "e")
    assert refusal(reply) == NOT_FOUND and "end the URL with a slash" in reply.json["Detail"]
    assert tree(api, table) == {"d/k": {}}


@pytest.mark.parametrize("members", [{}, {"To": ""}, {"To": "/"}, {"To": 5}])
def test_a_rename_needs_a_target(api, table, members):
    fill(api, table, {"k": {}})
    for source in [table, table + "k"]:
        assert refusal(api.call("Rename", source, **members)) == INVALID
    assert contents(api, table) == {"k": {}}


def test_a_container_is_created_used_and_deleted_once_empty(api, table_name):
    root = f"/{table_name}"
    assert api.ok("CreateContainer", root) == {}
    assert f"<Name>{table_name}</Name>".encode() in api.request("GET", "/").body
    fill(api, root + "/", {"k": {}})
    assert api.ok("CreateContainer", root) == {}
    assert refusal(api.call("DeleteContainer", root)) == NOT_EMPTY
    assert refusal(api.call("DropTable", root + "/")) == INVALID
    assert refusal(api.call("Rename", root + "/", To="x")) == INVALID

    api.ok("Rename", root + "/k", To="d/k")
    assert refusal(api.call("DeleteContainer", root)) == NOT_EMPTY
    api.ok("DropTable", root + "/d/")
    assert api.ok("DeleteContainer", root) == {}
    assert table_name.encode() not in api.request("GET", "/").body
    for function, path in [("PutItem", root + "/d/k"), ("DeleteContainer", root)]:
        reply = api.call(function, path)
        assert (reply.status, reply.json["ErrorMessage"]) == (404, "Container not found")

    api.ok("CreateContainer", root)
    assert tree(api, root + "/") == {}
    api.ok("DeleteContainer", root)


@pytest.mark.parametrize("name", ["Upper", "123", "-a", "a--b", "a.b", "a" * 129, "new/below"])
def test_a_bad_container_name_is_refused(api, name):
    before = api.request("GET", "/").body
    assert refusal(api.call("CreateContainer", "/" + name)) == INVALID
    assert api.request("GET", "/").body == before


def pair_writer(table, writer):
    """Step n writes two rows of two groups together, and returns the name that they share."""

    def step(own, n):
        name = f"{writer}-{n}"
        transact(own, table, put(f"left.{name}"), put(f"right.{name}"), CrossGroup=True)
        return name

    return step


def whole_pairs(names):
    sides = ({n.split(".")[1] for n in names if n.startswith(side)} for side in ["left", "right"])
    left, right = sides
    assert left == right
    return left


def test_a_write_that_races_with_renames_lands_whole_in_exactly_one_table(api, table, table_name):
    live = table + "live/p=1/"

    def rotate(own):
        seen = []
        for n in range(rounds(30)):
            transact(own, live, put("marker"))
            own.ok("Rename", table + "live/", To=f"{table_name}/old{n}")
            seen.append(contents(own, f"{table}old{n}/p=1/"))
        return seen

    seen, *written = meanwhile(api, rotate, *(pair_writer(live, writer) for writer in "abc"))
    # Nothing reached a table after its rename was acknowledged.
    assert [contents(api, f"{table}old{n}/p=1/") for n in range(rounds(30))] == seen
    landed = [name for rows in [*seen, tree(api, live)] for name in whole_pairs(rows)]
    assert sorted(landed) == sorted(sum(written, []))


def test_a_write_that_races_with_drops_lands_wholly_before_or_after(api, table):
    acknowledged = []

    def writer(name):
        write = pair_writer(table, name)
        return lambda own, n: acknowledged.append(write(own, n))

    def drop(own):
        for n in range(rounds(30)):
            transact(own, table, put(f"marker{n}"))
            earlier = {f"left.{name}" for name in acknowledged[:]}
            own.ok("DropTable", table)
            transact(own, table, put("after"))
            names = set(contents(own, table))
            assert "after" in names and not names & {f"marker{n}", *earlier}

    meanwhile(api, drop, *map(writer, "abc"))
    survivors = whole_pairs(contents(api, table))
    for name in "abc":
        mine = [each for each in acknowledged if each.startswith(name)]
        kept = [each in survivors for each in mine]
        assert kept == sorted(kept), "a later write was lost although an earlier one survived"


@pytest.mark.parametrize("remover", ["rmdir", "rename onto", "DeleteContainer"])
def test_a_directory_is_never_removed_as_empty_under_a_write(api, table_name, remover):
    root = f"/{table_name}"
    path = root + ("/k" if remover == "DeleteContainer" else "/d/k")

    def remove(own, _):
        if remover == "rmdir":
            status = own.request("DELETE", root + "/d/").status
        elif remover == "rename onto":
            wire.write(own, root + "/empty/")
            status = own.call("Rename", root + "/empty/", To="d").status
        else:
            status = own.call("DeleteContainer", root).status
            own.ok("CreateContainer", root)
        assert status in (200, 204, 409)

    def write(own):
        written = 0
        while written < rounds(100):
            reply = own.call("PutItem", path)
            if reply.status == 404 and remover == "DeleteContainer":
                continue
            assert (reply.status, wire.get(own, path)) == (200, {})
            wire.delete(own, path)
            written += 1

    api.ok("CreateContainer", root)
    meanwhile(api, write, remove)
    for name in subdirectories(api, root + "/"):
        api.ok("DropTable", f"{root}/{name}/")
    api.ok("DeleteContainer", root)


@pytest.mark.parametrize("slash", ["", "/"], ids=["object", "directory"])
def test_of_racing_renames_to_a_free_name_one_wins(api, table, table_name, slash):
    def claim(me):
        def job(own):
            won = []
            for n in range(rounds(15)):
                own.ok("PutItem", f"{table}{me}{slash and '/k'}")
                reply = own.call(
                    "Rename", table + me + slash, To=f"{table_name}/{n}", Overwrite=False
                )
                if reply.status == 200:
                    won.append(n)
                else:
                    assert refusal(reply) == ITEM_EXISTS
            return won

        return job

    assert sorted(sum(concurrently(api, *map(claim, "abcd")), [])) == list(range(rounds(15)))


def test_renames_into_each_other_never_cut_a_loop_out_of_the_tree(api, table, table_name):
    for n in range(rounds(20)):
        base, inside = f"{table}{n}/", f"{table_name}/{n}/"
        fill(api, base + "a/", {"in-a": {}})
        fill(api, base + "b/", {"in-b": {}})
        concurrently(
            api,
            lambda own, base=base, to=inside + "b/a": own.ok("Rename", base + "a/", To=to),
            lambda own, base=base, to=inside + "a/b": own.ok("Rename", base + "b/", To=to),
        )
        assert sorted(path.split("/")[-1] for path in tree(api, base)) == ["in-a", "in-b"]
