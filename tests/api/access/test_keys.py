"""Stored access keys: their roles, their containers, and `sheaf key`."""

import base64
import json
import re

import pandas as pd
import pytest
import sheafdb
import streams
import v3io_frames
from checks import Rows
from cli_harness import GUARD_FAILED, MISSING, Cli
from harness import Api, Server
from places import ROOT_KEY as ROOT
from walk import CONTAINER_CHANGES, KEY_CALLS, PUT, READS, WRITES, at
from wire import FORBIDDEN, NOT_AUTHENTICATED, assert_invalid, error_of, get, put, write, xml_of


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    server = Server(folder / "data", "--access-key", ROOT, "--slow-request-ms", 0).start()
    for container in ["bigdata", "users"]:
        put(Api(server.url, ROOT), f"/{container}/t/a", k="a", of=container)
        Api(server.url, ROOT).ok("SetTable", f"/{container}/t/", Changes="new")
    api = Api(server.url, ROOT)
    streams.create(api, "/bigdata/s/")
    streams.append(api, "/bigdata/s/", b"first")
    yield server
    server.kill()


@pytest.fixture(scope="module")
def keys(server):
    sheaf = Cli(server.url, ROOT)
    flags = {
        "reader": ["--role", "read-only"],
        "writer": [],
        "tenant": ["--role", "admin", "--container", "bigdata,fresh"],
    }
    return {name: sheaf("key", "create", name, *flags[name]).decode().strip() for name in flags}


def contents(api, container):
    return api.scan(f"/{container}/t/", AttributesToGet="**"), api.ok(
        "ListStatus", f"/{container}/"
    )


def container_ids(api):
    buckets = xml_of(api.request("GET", "/")).iterfind("Buckets/Bucket")
    return {bucket.findtext("Name"): bucket.findtext("Id") for bucket in buckets}


def test_a_read_only_key_reads_everything_and_changes_nothing(server, root, keys):
    reader, before = Api(server.url, keys["reader"]), contents(root, "bigdata")
    for function, (path, members) in at(
        READS, "", LOCATION=streams.seek(root, "/bigdata/s/")
    ).items():
        assert reader.call(function, f"/bigdata/{path}", **members).status == 200, function
    for method in ["GET", "HEAD"]:
        assert reader.request(method, "/users/t/a").status == 200
    replies = [
        reader.call(name, f"/bigdata/{path}", **m) for name, (path, m) in at(WRITES, "").items()
    ]
    move = {"Move": {"Key": "a", "To": "a.b"}}
    replies.append(reader.call("Transact", "/bigdata/t/", Operations=[move]))
    replies += [reader.request(method, "/bigdata/t/a") for method in ["PUT", "POST", "DELETE"]]
    assert [error_of(reply) for reply in replies] == [FORBIDDEN] * len(replies)
    assert "read-only" in replies[0].json["Detail"]
    assert contents(root, "bigdata") == before


def test_only_an_admin_changes_containers(server, root, keys):
    writer, tenant = Api(server.url, keys["writer"]), Api(server.url, keys["tenant"])
    put(writer, "/projects/mine/a")
    for function in CONTAINER_CHANGES:
        assert error_of(writer.call(function, "/fresh")) == FORBIDDEN
        assert error_of(tenant.call(function, "/another")) == FORBIDDEN
        writer.request("PUT", "/fresh/")
        writer.request("DELETE", "/fresh/")
        assert ("fresh" in container_ids(root)) == (function == "DeleteContainer")
        tenant.ok(function, "/fresh")


@pytest.mark.parametrize("name", ["reader", "writer", "tenant"])
def test_backups_and_keys_need_an_admin_key_for_all_containers(server, keys, name):
    api = Api(server.url, keys[name])
    assert error_of(api.request("GET", "/_/backup")) == FORBIDDEN
    for function, members in KEY_CALLS.items():
        for path in ["/", "/bigdata/"]:
            assert error_of(api.call(function, path, **members)) == FORBIDDEN
    assert "admin key" in Cli(server.url, keys[name]).fails("backup", "-")


def test_a_key_sees_nothing_of_other_containers(server, root, keys):
    tenant, before = Api(server.url, keys["tenant"]), contents(root, "users")
    assert list(container_ids(tenant)) == ["bigdata"]
    for container in ["users", container_ids(root)["users"], "absent", "999", "%75sers", "/users"]:
        replies = [
            tenant.request("POST", f"/{container}/{path}", json.dumps(m), {"X-v3io-function": name})
            for name, (path, m) in [*at(READS, "").items(), *at(WRITES, "").items()]
        ]
        for method, path in [
            ("GET", "?prefix=t"),
            ("GET", "t/a"),
            ("PUT", "t/a"),
            ("DELETE", "t/a"),
        ]:
            replies.append(tenant.request(method, f"/{container}/{path}"))
        assert {(reply.status, reply.body) for reply in replies} == {(403, replies[0].body)}
        assert b"users" not in replies[0].body
        assert tenant.request("HEAD", f"/{container}/t/a").status == 403
    assert contents(root, "users") == before


def test_no_path_inside_a_request_leaves_the_container(server, root, keys):
    tenant, before = Api(server.url, keys["tenant"]), contents(root, "users")
    for outside in ["../users/t", "/../users/t", "t/../../users/t"]:
        assert_invalid(tenant.call("Rename", "/bigdata/t/a", To=outside + "/b"))
        read = {"Get": {"Key": "a", "TableName": outside}}
        assert_invalid(tenant.call("Transact", "/bigdata/t/", Operations=[read], CrossGroup=True))
        assert_invalid(tenant.request("GET", f"/bigdata?prefix={outside}"))
        assert_invalid(tenant.call("GetItem", f"/bigdata/{outside}/a"))
    # A table's name starts at the container, with or without a slash.
    read = {"Get": {"Key": "a", "TableName": "/users/t"}}
    assert b'"of"' not in tenant.call("Transact", "/bigdata/t/", Operations=[read]).body
    assert contents(root, "users") == before


def test_another_containers_tokens_markers_splits_and_inodes_show_nothing_of_it(server, root, keys):
    tenant = Api(server.url, keys["tenant"])
    for name in "bcd":
        put(root, f"/users/u/p=1/{name}", private=1)
    write(root, "/users/u/file", b"private")

    got = root.ok("Transact", "/users/t/", Operations=[{"Get": {"Key": "a"}}])
    token = got["Results"][0]["ReadToken"]
    guarded = tenant.call("Transact", "/bigdata/t/", Operations=[PUT], IfUnchanged=[token])
    assert_invalid(guarded, "container")

    replies = []
    for function, theirs, ours, members in [
        ("GetItems", "/users/u/p=1/", "/bigdata/t/", {}),
        ("GetItems", "/users/", "/bigdata/", {"TableName": "/*"}),
        ("Query", "/users/u/", "/bigdata/t/", {}),
    ]:
        marker = root.ok(function, theirs, Limit=1, **members)["NextMarker"]
        replies.append(tenant.call(function, ours, Marker=marker, **members))
    for split in root.ok("PlanQuery", "/users/u/")["Splits"]:
        replies.append(tenant.call("Query", "/bigdata/t/", Split=split))

    file = get(root, "/users/u/file", "__inode_number,__ctime_secs,__ctime_nsecs")
    inode = file["__inode_number"]
    by_inode = {"ctime-sec": file["__ctime_secs"], "ctime-nsec": file["__ctime_nsecs"]}
    assert root.request("GET", f"/users/{inode}", None, by_inode).body == b"private"
    replies.append(tenant.request("GET", f"/bigdata/{inode}", None, by_inode))
    for reply in replies:
        assert reply.status in (200, 400, 404)
        assert b"private" not in reply.body and b"users" not in reply.body


@pytest.mark.parametrize("transport", ["grpc", "http"])
def test_frames_obeys_roles_and_containers(server, keys, transport):
    def connect(name, container="bigdata", **options):
        options = options or {"token": keys[name]}
        return v3io_frames.Client(server.frames[transport], container=container, **options)

    frame = pd.DataFrame({"n": [1]}, index=pd.Index(["a"], name="k"))
    connect("tenant").write("nosql", transport, frame)
    reader = connect("reader", user="ann", password=keys["reader"])
    for refused in [
        lambda: reader.write("nosql", transport, frame),
        lambda: reader.delete("nosql", transport),
        lambda: reader.execute("nosql", transport, "infer"),
        lambda: reader.create("stream", "new"),
        lambda: reader.write("stream", "s", frame),
        lambda: reader.execute("stream", "s", "put", {"data": "x"}),
        lambda: reader.delete("stream", "s"),
    ]:
        with pytest.raises(v3io_frames.Error, match="read-only"):
            refused()
    assert reader.read("nosql", transport).equals(frame)
    assert list(reader.read("stream", "s", shard_id="0", seek="earliest")["raw_data"]) == ["first"]
    at_home = connect("tenant", "$V3IO_HOME", user="t", password=keys["tenant"])
    for outsider in [connect("tenant", "users"), at_home]:
        with pytest.raises(v3io_frames.Error, match="only for bigdata"):
            outsider.read("nosql", "t")


def test_clients_report_what_a_key_lacks(server, keys, start_mount):
    with pytest.raises(sheafdb.AccessDeniedError, match="read-only"):
        sheafdb.Client(server.url, keys["reader"]).table("bigdata", "t").put("a", {"n": 1})
    reader = Cli(server.url, keys["reader"])
    assert "read-only" in reader.fails("put", "bigdata/t/a", "{}")
    mount = start_mount(reader, "--root", "bigdata/t")
    assert (mount.path / "a").read_bytes() == b""
    with pytest.raises(PermissionError):
        (mount.path / "a").unlink()


def test_a_key_works_and_stops_at_once_on_an_open_connection(server):
    sheaf, api = Cli(server.url, ROOT), Api(server.url, "not yet")
    assert api.request("GET", "/").status == 401
    api.access_key = sheaf("key", "create", "brief").decode().strip()
    assert api.request("GET", "/").status == 200
    basic = base64.b64encode(f"ann:{api.access_key}".encode()).decode()
    assert Api(server.url, None).request("GET", "/", None, {"Authorization": f"Basic {basic}"}).body
    sheaf("key", "revoke", "brief")
    assert error_of(api.request("GET", "/")) == NOT_AUTHENTICATED


def test_the_commands_list_keys_and_refuse_mistakes(server, keys):
    sheaf = Cli(server.url, ROOT)
    taken = sheaf.fails("key", "create", "reader", status=GUARD_FAILED)
    assert taken.startswith("sheaf: there is a key named 'reader'")
    assert "read-write" in sheaf.fails("key", "create", "x", "--role", "owner")
    assert "letters" in sheaf.fails("key", "create", "a b")
    for container in ["", "Big", "a/b"]:
        assert "container" in sheaf.fails("key", "create", "x", "--container", container)
    assert keys["reader"] not in sheaf.fails("key", "revoke", keys["reader"], status=MISSING)
    assert [(key["name"], key["role"], key["containers"]) for key in sheaf.rows("key", "list")] == [
        ("reader", "read-only", "*"),
        ("tenant", "admin", "bigdata,fresh"),
        ("writer", "read-write", "*"),
    ]


def test_no_secret_reaches_the_store_or_the_log(server, root, keys):
    for secret in keys.values():
        assert re.fullmatch("sheaf_[0-9a-f]{48}", secret)
        api = Api(server.url, secret)
        api.request("GET", f"http://ann:{secret}@localhost/bigdata/t/a?key={secret}")
    rows, log = Rows(root.request("GET", "/_/backup").body), server.log.read_text()
    backup = b"".join(key + row for key, row in rows.items())
    assert b"tenant" in backup and '"key_name":"reader"' in log
    for secret in [ROOT, *keys.values()]:
        assert secret[-8:].encode() not in backup and secret[-8:] not in log


def test_the_first_key_closes_an_open_server_for_good(start_server):
    server = start_server()
    anyone = Cli(server.url)
    assert "role admin" in anyone.fails("key", "create", "app")
    secret = anyone("key", "create", "ann", "--role", "admin").decode().strip()
    assert "V3IO_ACCESS_KEY" in anyone.fails("ls")
    assert "role admin" in Cli(server.url, secret).fails("key", "revoke", "ann")

    server.kill()
    server.start()
    assert Api(server.url, "any").request("GET", "/").status == 401
    assert Api(server.url, secret).request("GET", "/").status == 200
