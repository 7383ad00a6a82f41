"""Keys for single tables: what lies above and beside them, and each client's work with one."""

import os

import pandas as pd
import pytest
import sheafdb
from checks import assert_whole
from cli_harness import MISSING, Cli
from dynamodb_harness import Table, raises
from harness import Api
from places import ROOT_KEY, Key, Place
from v3iofs import V3ioFS
from wire import FORBIDDEN, assert_invalid, directories_in, error_of, get, put, write, xml_of


@pytest.fixture
def place(root):
    return Place(root)


@pytest.fixture
def key(server, place):
    return Key(server, f"bigdata/{place.prefix}t")


@pytest.fixture
def db(server):
    with sheafdb.Client(server.url, ROOT_KEY) as client:
        yield client


def names_in(api, directory):
    return [entry["Name"] for entry in api.ok("ListStatus", directory)["Entries"]]


def test_an_item_with_the_tables_name_is_the_parents(root, place, key):
    item = f"{place.url}t"
    put(root, item, private=1)
    reads = [key.api.request("GET", item + end) for end in ("", "/")]
    reads += [key.api.call("GetItem", item + end) for end in ("", "/")]
    reads.append(key.api.call("Rename", item, To=f"{place.prefix}t/mine"))
    assert [reply.status for reply in reads] == [404] * len(reads)
    replies = [
        key.api.request("PUT", item + "/", b"x"),
        key.api.request("DELETE", item),
        key.api.request("PUT", item, b"x" * 3_000_000),
        key.api.call("PutItem", item, Item={}),
        key.api.call("SetStatus", item, Mode=0),
        key.api.call("Create", item),
        key.api.call("Truncate", item, Size=1),
        key.api.call("Rename", f"{item}/a", To=f"{place.prefix}t"),
    ]
    assert [error_of(reply) for reply in replies] == [FORBIDDEN] * len(replies)
    key.api.ok("DropTable", item + "/")
    assert key.api.call("GetStatus", item).status == key.api.request("HEAD", item).status == 404
    assert get(root, item) == {"private": 1}


def test_the_directories_above_show_only_the_way(root, server, place):
    put(root, f"{place.url}row", k="row")
    put(root, f"{place.url}deep/t/a")
    root.ok("SetTable", place.url, Changes="new")
    api = Key(server, f"bigdata/{place.prefix}t", f"bigdata/{place.prefix}deep/t").api
    assert [it.text for it in xml_of(api.request("GET", "/")).iter("Name")] == ["bigdata"]
    assert names_in(api, "/bigdata/") == [place.prefix[:-1]]
    assert names_in(api, place.url) == ["deep", "t"]
    page = xml_of(api.request("GET", f"/bigdata?prefix={place.prefix}"))
    assert directories_in(page) == [f"{place.prefix}deep/", f"{place.prefix}t/"]
    assert page.find("Contents") is None

    tables, members = [], {}
    while members is not None:
        page = api.ok("ListTables", "/bigdata/", Limit=1, **members)
        tables += [table["Path"] for table in page["Tables"]]
        members = {"Marker": page["NextMarker"]} if "NextMarker" in page else None
    assert tables == [f"{place.prefix}deep/t", f"{place.prefix}t"]

    for above in "/bigdata/", place.url:
        replies = [
            api.call(name, above, **members)
            for name, members in [
                *((name, {}) for name in ["GetItems", "Query", "GetSchema", "DescribeTable"]),
                *((name, {}) for name in ["DropTable", "SetTable", "StageTable", "MeasureTable"]),
                ("GetItems", {"TableName": "/*"}),
                ("GetChanges", {"From": "start"}),
                ("SetStatus", {"Mode": 0}),
                ("DirSetAttr", {"mode": 0}),
            ]
        ]
        replies += [api.call("GetItem", above + "row"), api.request("GET", above + "row")]
        assert [error_of(reply) for reply in replies] == [FORBIDDEN] * len(replies)
    assert error_of(api.call("Rename", place.url, To=f"{place.prefix[:-1]}2")) == FORBIDDEN


def test_a_missing_directory_above_can_be_made_but_not_owned(server, table, table_name):
    api = Key(server, f"bigdata/{table_name}/t").api
    above, own = (api.ok("Create", table + name, Uid=7) for name in ("", "t/"))
    assert (above["Uid"], own["Uid"]) == (0, 7)


def test_a_staged_directory_counts_as_its_table_and_no_other(root, place, key):
    def stage(api, path):
        return "/bigdata/" + api.ok("StageTable", path)["Path"] + "/"

    ours, theirs = stage(key.api, f"{place.url}t/"), stage(root, f"{place.url}u/")
    put(key.api, ours + "p=1/b")
    put(key.api, stage(key.api, ours) + "b")
    replace = {"To": f"{place.prefix}t", "Replace": True, "KeepSettings": True}
    elsewhere = "/bigdata/" + ours.removeprefix(place.url)
    replies = [
        key.api.call("GetItems", theirs),
        key.api.call("Rename", theirs, **replace),
        key.api.call("Rename", ours, **replace | {"To": f"{place.prefix}u"}),
        key.api.call("PutItem", elsewhere + "a", Item={}),
    ]
    assert [error_of(reply) for reply in replies] == [FORBIDDEN] * len(replies)
    assert theirs.split("/")[-2] not in names_in(key.api, place.url)
    key.api.ok("Rename", ours, **replace)
    assert names_in(root, f"{place.url}t/") == ["p=1"]


def test_a_read_by_inode_stays_within_the_keys_tables(root, place, key):
    def by_inode(name):
        write(root, place.url + name, name.encode())
        file = get(root, place.url + name, "__inode_number,__ctime_secs,__ctime_nsecs")
        headers = {"ctime-sec": file["__ctime_secs"], "ctime-nsec": file["__ctime_nsecs"]}
        return key.api.request("GET", f"/bigdata/{file['__inode_number']}", None, headers)

    for name in "t/file", "t/deep/er/file":
        assert by_inode(name).body == name.encode()
    for name in "file", "t2/file", "t":
        assert error_of(by_inode(name)) == FORBIDDEN


def test_what_another_table_handed_out_grants_nothing(root, place, key):
    ours, theirs = f"{place.url}t/", f"{place.url}u/"
    root.ok("SetTable", theirs, Changes="new")
    for name in "bcd":
        put(root, f"{theirs}private{name}", private=name)
    root.ok("CreateIndex", theirs, Name="i", SortingKey=["private"], Key=["absent"])

    handed_out = [
        ("GetChanges", {"Cursor": root.ok("GetChanges", theirs, From="start")["StartCursor"]})
    ]
    for name, members in [
        ("GetItems", {}),
        ("GetItems", {"TableRows": True}),
        ("Query", {}),
        ("MeasureTable", {}),
    ]:
        marker = root.ok(name, theirs, Limit=1, **members)["NextMarker"]
        handed_out.append((name, members | {"Marker": marker}))
    handed_out += [("Query", {"Split": split}) for split in root.ok("PlanQuery", theirs)["Splits"]]
    for name, members in handed_out:
        assert b"private" in root.call(name, theirs, **members).body
        assert error_of(key.api.call(name, theirs, **members)) == FORBIDDEN
        reply = key.api.call(name, ours, **members)
        assert reply.status in (400, 410) and b"private" not in reply.body

    [got] = root.ok("Transact", theirs, Operations=[{"Get": {"Key": "privateb"}}])["Results"]
    guarded = {"Operations": [{"Delete": {"Key": "a"}}], "IfUnchanged": [got["ReadToken"]]}
    assert error_of(key.api.call("Transact", ours, CrossGroup=True, **guarded)) == FORBIDDEN
    assert get(root, ours + "a") == {"k": "a"}


def test_a_key_follows_its_path_and_not_its_table(root, place, key):
    root.ok("Rename", f"{place.url}t/", To=f"{place.prefix}u")
    assert error_of(key.api.call("GetItem", f"{place.url}u/a")) == FORBIDDEN
    put(key.api, f"{place.url}t/b")


def test_one_requests_key_does_not_bind_the_next(server, place, key):
    api = Api(server.url)
    for secret, status in [(key.secret, 403), (ROOT_KEY, 200)] * 2:
        api.access_key = secret
        assert api.call("Query", place.url).status == status
        assert api.call("GetItem", f"{place.url}s/0").status == status


def test_dynamodb_serves_the_container_of_the_keys_tables(root, server, table_name):
    key = Key(server, f"users/{table_name}", f"users/{table_name}2/inner")
    Table.create(key.boto3(), TableName=table_name).put(pk="a")
    assert get(root, f"/users/{table_name}/a") == {"pk": "a"}
    root.ok("CreateTable", f"/users/{table_name}2/", Key={"name": "pk", "type": "string"})
    assert key.boto3().list_tables()["TableNames"] == [table_name]
    assert key.api.ok("DescribeKey", "/")["DynamoDbContainer"] == "users"
    with raises("AccessDeniedException", "only for users/"):
        Key(server, "users/t", "projects/t").boto3().list_tables()


def test_sheafdb_makes_a_key_and_overwrites_with_it(server, db, table_name):
    made = db.create_key(table_name, tables=[f"/bigdata//{table_name}/"])
    assert (made.role, made.tables) == ("read-write", (f"bigdata/{table_name}",))
    assert made.secret not in repr(made) and made.signing_secret not in repr(made)
    with sheafdb.Client(server.url, made.secret) as limited:
        own = limited.describe_key()
        assert (own.name, own.id, own.containers) == (table_name, made.id, ())
        table = limited.table("bigdata", table_name)
        for name in "old", "new":
            with table.overwrite() as staged:
                staged.put(name, {"is": name})
        assert [item["is"] for item in table.scan()] == ["new"]
        table.write(pd.DataFrame({"k": ["a"], "is": ["frame"]}), key="k", mode="overwrite")
        assert [item["is"] for item in table.scan()] == ["frame"]
        assert len(list(limited.tables("bigdata"))) == 1
        with pytest.raises(sheafdb.AccessDeniedError, match="only for"):
            limited.table("bigdata", "other").put("a", {})
        [listed] = [key for key in db.keys() if key.name == table_name]
        assert listed.tables == made.tables and listed.created.tzinfo
        db.revoke_key(table_name)
        with pytest.raises(sheafdb.AccessDeniedError, match="missing or wrong"):
            table.get("new")
    with pytest.raises(sheafdb.InvalidArgumentError, match="Tables is empty"):
        db.create_key(table_name, tables=[])
    assert db.describe_key().id == "sheaf"


def test_the_commands_work_with_such_a_key(server, table_name, tmp_path):
    one, two = (f"bigdata/{table_name}/{name}" for name in ("one", "two"))
    made = Cli(server.url, ROOT_KEY)("key", "create", table_name, "--table", one, "--table", two)
    sheaf = Cli(server.url, made.decode().strip())
    assert sheaf.rows("key", "show")[0]["tables"] == f"{one},{two}"
    (tmp_path / "rows.csv").write_text("k,n\na,1\n")
    assert sheaf.run("import", tmp_path / "rows.csv", one, "--key", "k")[0] == 0
    sheaf("cp", tmp_path / "rows.csv", one + "/")
    assert [row["name"] for row in sheaf.rows("ls", one)] == ["a", "rows.csv", ".#schema"]
    sheaf("mv", one, two)
    assert sheaf.rows("get", f"{two}/a") == sheaf.rows("query", two)[:1] == [{"k": "a", "n": 1}]
    assert [row["name"] for row in sheaf.rows("ls", f"bigdata/{table_name}")] == ["two"]
    assert "only for" in sheaf.fails("mv", two, f"bigdata/{table_name}/three")
    for words in [
        ["table", "copy", two, one],
        ["backup", tmp_path / "backup", "--table", one],
        ["rm", "-r", one],
        ["restore", tmp_path / "backup"],
    ]:
        status, _, errors = sheaf.run(*words)
        assert status == 0, errors
    assert sheaf.rows("get", f"{one}/a") == [{"k": "a", "n": 1}]
    sheaf("rm", "-r", two)
    for words in ["ls", two], ["get", f"{two}/a"], ["query", two]:
        sheaf.fails(*words, status=MISSING)
    sheaf("rm", "-rf", two)
    sheaf("put", f"{two}/a", "{}")


def test_v3ios_file_system_works_with_such_a_key(server, table):
    files = V3ioFS(v3io_api=server.url, v3io_access_key=Key(server, table + "t").secret)
    assert not files.exists(table + "t")
    files.pipe(table + "t/inner/file", b"text")
    assert files.isdir(table) and files.isdir(table + "t")
    assert files.find(table) == [table + "t/inner/file"]
    assert files.cat(table + "t/inner/file") == b"text"


def test_the_mount_shows_and_changes_only_the_keys_tables(server, place, start_mount):
    key = Key(server, f"bigdata/{place.prefix}t", f"bigdata/{place.prefix}new")
    top = start_mount(Cli(server.url, key.secret)).path
    here = top / "bigdata" / place.prefix
    assert [os.listdir(it) for it in (top, here.parent, here)] == [["bigdata"], [here.name], ["t"]]
    (here / "new").mkdir()
    (here / "new/file").write_text("text")
    (here / "new/file").rename(here / "t/file")
    (here / "new").rmdir()
    for refused in [
        lambda: os.listdir(here / "s"),
        lambda: (here / "other").mkdir(),
        lambda: (here / "new").write_text("an item of the parent"),
        lambda: (here / "t").rename(here / "u"),
    ]:
        with pytest.raises(PermissionError):
            refused()
    inside = start_mount(Cli(server.url, key.secret), "--root", f"bigdata/{place.prefix}t").path
    assert (inside / "file").read_text() == "text"


def test_wrong_tables_are_refused(root):
    def create(tables, **members):
        return root.call("CreateKey", "/", Name="wrong", Role="admin", Tables=tables, **members)

    for tables, mention in [
        ([], "empty"),
        (["/"], "empty"),
        ([1], "strings"),
        (["Big/t"], "container"),
        (["bigdata/../t"], "Tables"),
        (["bigdata/t/month=1"], "partition"),
        (["bigdata/.staged-1"], "staged"),
    ]:
        assert_invalid(create(tables), mention)
    assert_invalid(create(["users/t"], Containers=["bigdata"]), "none of the key's containers")
    many = [f"bigdata/t{n}" for n in range(101)]
    assert create(many).status == 413
    assert create(many[:100], Containers=["bigdata", "users"]).json["Tables"] == many[:100]


def test_such_keys_outlast_a_restart_and_a_restore(start_server, tmp_path):
    server = start_server("--access-key", ROOT_KEY)
    narrow, backup = Key(server, "bigdata/t", Containers=["bigdata"]), Key(server, role="backup")
    listed = Api(server.url, ROOT_KEY).ok("ListKeys", "/")
    sheaf = Cli(server.url, backup.secret)
    assert sheaf.run("backup", tmp_path / "backup")[0] == 0
    server.kill()
    assert_whole(server)

    restored = start_server("--access-key", ROOT_KEY)
    restored.kill()
    status, _, errors = sheaf.run("restore", tmp_path / "backup", *restored.location)
    assert status == 0, errors
    for it in server, restored:
        assert Api(it.start().url, ROOT_KEY).ok("ListKeys", "/") == listed
        api = Api(it.url, narrow.secret)
        assert [api.call("GetItem", f"/bigdata/{name}/a").status for name in "tu"] == [404, 403]


def test_a_key_for_tables_cannot_be_the_only_admin(start_server):
    anyone = Cli(start_server().url)
    assert anyone.rows("key", "show")[0]["role"] == "admin"
    for flags in ["--role", "admin", "--table", "bigdata"], ["--role", "backup"]:
        assert "role admin" in anyone.fails("key", "create", "first", *flags)


def test_a_copy_needs_its_target_in_the_other_container(server, root, place, key):
    source, members = f"{place.url}t/", {"To": f"{place.prefix}t", "ToContainer": "users"}
    for limited in key, Key(server, Containers=["bigdata"]):
        assert error_of(limited.api.call("CopyTable", source, **members)) == FORBIDDEN
    assert root.call("GetStatus", f"/users/{place.prefix}").status == 404
    both = Key(server, source, f"users/{place.prefix}t")
    assert both.api.ok("CopyTable", source, **members)["State"] == "done"
    assert get(both.api, f"/users/{place.prefix}t/a") == {"k": "a"}


def test_dropped_tables_belong_to_their_old_paths(root, place, key):
    [theirs] = root.ok("ListDropped", place.url)["Tables"]
    key.api.ok("DropTable", f"{place.url}t/")
    listed = key.api.ok("ListDropped", "/bigdata/")["Tables"]
    assert [table["Path"] for table in listed] == [f"{place.prefix}t"]
    for function, members in ("UndropTable", {}), ("DropTable", {"Purge": True}):
        assert key.api.call(function, f"{place.url}t/", Id=theirs["Id"], **members).status == 404
    key.api.ok("UndropTable", f"{place.url}t/")
    assert root.ok("ListDropped", place.url)["Tables"] == [theirs]


def test_a_backup_restores_only_into_the_keys_tables(server, root, place):
    backup = Key(server, f"{place.url}t", role="backup").api.call("BackupTable", f"{place.url}t/")
    assert backup.status == 200
    root.ok("DropTable", f"{place.url}t/")

    def restore(url):
        api = Key(server, f"{place.url}new").api
        return api.request("POST", url, backup.body, {"X-v3io-function": "RestoreTable"})

    # Without a path, it would go where the backup says that it came from.
    for url in "/", f"{place.url}t/":
        assert error_of(restore(url)) == FORBIDDEN
    assert restore(f"{place.url}new/").status == 200
    assert names_in(root, place.url) == ["new", "s"]
