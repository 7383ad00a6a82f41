"""Sends every function of every protocol with a key for some tables, and with a backup key."""

import re

import pandas as pd
import pytest
import v3io_frames
import walk
from dynamodb_harness import connect, exception_of
from harness import ROOT, Api
from places import ROOT_KEY, DynamoDbPlace, Key, Place
from walk import at, places_in
from wire import FORBIDDEN, error_of

FUNCTIONS = [
    *((name, *case) for table in (walk.READS, walk.WRITES) for name, case in table.items()),
    *walk.OTHER_ADDRESSES,
]
FRAME = pd.DataFrame({"n": [1]}, index=pd.Index(["a"], name="k"))


def names_in(source, table):
    """The first column of a table of the server's source."""
    rows = (ROOT / "src/api" / source).read_text().split(f" {table}[] = {{\n")[1].split("\n};")[0]
    return set(re.findall(r'^    \{"(\w+)"', rows, re.MULTILINE)) - {"Unknown"}


def names_of(cases):
    return {case[0] for case in cases}


def test_every_function_of_every_protocol_has_a_case():
    others = {*walk.CONTAINER_CHANGES, *walk.KEY_CALLS, *walk.WHOLE_SERVER, *walk.FOR_ANY_KEY}
    others |= set(walk.BACKUP_CALLS)
    assert names_in("v3io/routes.cc", "kRoutes") == names_of(FUNCTIONS + walk.PLAIN) | others
    assert names_in("dynamodb/operations.cc", "kOperations") == names_of(walk.DYNAMODB)
    frames = names_of(walk.FRAMES) | set(walk.FRAMES_FOR_ANY_KEY)
    assert names_in("frames/transport/http_routes.cc", "kRoutes") == frames
    grpc = (ROOT / "src/api/frames/transport/grpc_routes.cc").read_text()
    assert set(re.findall(r'"/pb\.Frames/(\w+)"', grpc)) == frames - {"Status"}


def strays(case, own, other):
    """The lists of places that have one `@` of the case in the other place."""
    count = places_in(case)
    return [[other if n == stray else own for n in range(count)] for stray in range(count)]


def send_web(api, case, place, *prefixes):
    name, *rest = at(case, *prefixes or [place.prefix], **place.words)
    if isinstance(rest[1], dict):
        return api.call(name, f"/bigdata/{rest[0]}", **rest[1])
    return api.request(rest[0], f"/bigdata/{rest[1]}")


@pytest.fixture(scope="module")
def theirs(server):
    return Place(Api(server.url, ROOT_KEY))


@pytest.fixture(scope="module")
def backup_key(server):
    return Key(server, role="backup")


@pytest.mark.parametrize("case", FUNCTIONS + walk.PLAIN, ids=lambda case: case[0])
def test_the_web_api(server, root, theirs, backup_key, case):
    ours, twin = Place(root), Place(root)
    key, before = Key(server, *ours.tables, role="admin"), (ours.contents(), theirs.contents())
    assert places_in(case)
    # The second is a sibling of the key's tables, whose name starts as theirs do.
    for other in theirs.prefix, f"{ours.prefix}t2/", f"{ours.prefix}absent/":
        for prefixes in strays(case, ours.prefix, other):
            reply = send_web(key.api, case, ours, *prefixes)
            assert reply.status == 403, (prefixes, reply.body)
    if case[0] not in walk.FOR_BACKUP_KEYS:
        assert send_web(backup_key.api, case, ours).status == 403
    assert (ours.contents(), theirs.contents()) == before

    allowed, expected = send_web(key.api, case, ours), send_web(root, case, twin)
    assert allowed.status == expected.status < 500, allowed.body


def test_a_key_with_tables_has_no_part_in_the_whole_server(server, root):
    api = Key(server, "bigdata", "fresh", role="admin").api
    replies = [api.call(name, "/", **members) for name, members in walk.KEY_CALLS.items()]
    replies += [api.call(name, "/fresh") for name in walk.CONTAINER_CHANGES]
    replies += [api.call(name, "/", **members) for name, members in walk.BACKUP_CALLS.items()]
    replies += [api.request("GET", url) for url in walk.WHOLE_SERVER.values()]
    assert [error_of(reply) for reply in replies] == [FORBIDDEN] * len(replies)


def test_a_backup_key_does_nothing_else_to_the_whole_server(server, backup_key):
    api = backup_key.api
    replies = [api.call(name, "/", **members) for name, members in walk.KEY_CALLS.items()]
    replies += [api.call(name, "/fresh") for name in walk.CONTAINER_CHANGES]
    replies += [api.request("GET", url) for url in ["/", "/_/metrics"]]
    assert [error_of(reply) for reply in replies] == [FORBIDDEN] * len(replies)
    assert api.request("GET", "/_/backup").status == 200
    for limited in (
        Key(server, "bigdata/t", role="backup"),
        Key(server, role="backup", Containers=["bigdata"]),
    ):
        assert error_of(limited.api.request("GET", "/_/backup")) == FORBIDDEN


@pytest.fixture(scope="module")
def make_place(server):
    clients = [connect(server.url, ROOT_KEY, service=it) for it in ("dynamodb", "dynamodbstreams")]
    return lambda: DynamoDbPlace(*clients)


@pytest.fixture(scope="module")
def their_tables(make_place):
    return make_place()


@pytest.mark.parametrize(("name", "body"), walk.DYNAMODB, ids=[it[0] for it in walk.DYNAMODB])
def test_the_dynamodb_api(server, make_place, their_tables, backup_key, name, body):
    ours, theirs = make_place(), their_tables
    key, before = Key(server, *ours.tables), (ours.contents(), theirs.contents())
    own_words = ours.own_words | theirs.own_words
    refused = [
        key.send(name, at(body, *prefixes, **theirs.words, **own_words))
        for prefixes in strays(body, ours.prefix, theirs.prefix)
    ]
    own = at(body, ours.prefix, **ours.words, **own_words)
    for reply in [*refused, backup_key.send(name, own)]:
        assert reply.status == 400 and exception_of(reply) == "AccessDeniedException", reply.body
    assert (ours.contents(), theirs.contents()) == before

    allowed = key.send(name, own)
    assert allowed.status == 200 and b'"Error"' not in allowed.body, allowed.body
    shown = set(re.findall(r"\bt[0-9a-f]{12}-", allowed.body.decode()))
    assert (
        shown == {ours.prefix} if name.startswith("List") and not body else shown <= {ours.prefix}
    )


@pytest.mark.parametrize("transport", ["grpc", "http"])
@pytest.mark.parametrize(("name", "call"), walk.FRAMES, ids=[it[0] for it in walk.FRAMES])
def test_frames(server, root, theirs, backup_key, transport, name, call):
    def connect_frames(key):
        return v3io_frames.Client(server.frames[transport], container="bigdata", token=key.secret)

    ours = Place(root)
    root.ok("SetSchema", f"{ours.url}t/", Schema=walk.SCHEMA)
    client, before = connect_frames(Key(server, *ours.tables)), (ours.contents(), theirs.contents())
    with pytest.raises(v3io_frames.Error, match="only for"):
        call(client, theirs.prefix, FRAME)
    with pytest.raises(v3io_frames.Error, match="only back up"):
        call(connect_frames(backup_key), ours.prefix, FRAME)
    assert (ours.contents(), theirs.contents()) == before
    call(client, ours.prefix, FRAME)
