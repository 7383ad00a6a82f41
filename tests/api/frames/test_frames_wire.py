"""What other Frames clients see, and malformed input."""

import base64
import math
import random
import struct
from contextlib import closing

import grpc
import pytest
from harness import rounds
from raw_clients import MESSAGE_LIMIT, Grpc, Http, Refused, block, cells, field, frame, ints, label
from v3io_frames import frames_pb2 as pb


@pytest.fixture
def web(shared_server, access_key):
    with closing(Http(shared_server, access_key)) as client:
        yield client


@pytest.fixture
def rpc(shared_server, access_key):
    with closing(Grpc(shared_server, access_key)) as client:
        yield client


@pytest.fixture(params=["web", "rpc"])
def writer(request):
    return request.getfixturevalue(request.param)


def test_a_write_counts_its_first_frame_and_skipped_rows(writer, web, table_name):
    first = pb.Frame(columns=[ints("x", 1, 2)])
    counts = writer.write(
        table_name, [frame(ints("x", 3))], initial_data=first, condition="{x} != 2"
    )
    assert counts == (2, 3)
    assert cells(web.read(table_name), "x") == [1, 3]


def test_label_columns_and_unpacked_numbers(writer, web, table_name):
    unpacked = ints("x", 1).SerializeToString() + b"\x28\x02" + field(5, b"") + field(5, b"\x03")
    writer.write(table_name, [field(1, unpacked) + frame(label("same", 3, 9))])

    frames = web.read(table_name)
    assert cells(frames, "x") == [1, 2, 3]
    assert cells(frames, "same") == [9, 9, 9]


def test_clients_other_than_python_get_every_null_listed(web, table_name):
    columns = [
        ints("n", 5, 5),
        pb.Column(name="x", dtype=pb.FLOAT, floats=[5, 5]),
        pb.Column(name="t", dtype=pb.TIME, times=[5, 5]),
    ]
    nulls = [{}, {"nullColumns": {"n": False, "x": True, "t": True}}]
    web.write(table_name, [frame(*columns, null_values=nulls)])

    (got,) = web.read(table_name)
    assert [column.dtype for column in got.columns] == [pb.INTEGER, pb.FLOAT, pb.TIME]
    empty = list(got.indices[0].ints).index(1)
    assert set(got.null_values[empty].nullColumns) == {"n", "x", "t"}
    assert not got.null_values[1 - empty].nullColumns
    n, x, t = got.columns
    assert (n.ints[empty], t.times[empty]) == (0, 0) and math.isnan(x.floats[empty])


def test_frames_of_wide_rows_end_early(web, table_name):
    web.write(table_name, [frame(pb.Column(name="s", dtype=pb.STRING, strings=["x" * 2**20] * 10))])
    assert [len(got.columns[0].strings) for got in web.read(table_name)] == [8, 2]


FLOATS = pb.Column(name="x", dtype=pb.FLOAT).SerializeToString()
STRINGS = pb.Column(name="x", dtype=pb.STRING).SerializeToString()
MALFORMED = [
    (b"\xff\xff", "the frame is not valid protobuf"),
    (frame(ints("x", 1))[:-1], "the frame is not valid protobuf"),
    (frame(ints("x", 1), ints("y", 1, 2)), "column 'y' has 2 rows and the rest .* has 1"),
    (frame(ints("x", 1), indices=[ints("k")]), "index 'k' has 0 rows"),
    (frame(ints("x", 1), null_values=[{}, {}]), "null_values has 2 rows"),
    (frame(ints("x", 1), ints("x", 2)), "two columns are named 'x'"),
    (frame(pb.Column(name="x", ints=[1])), "unknown dtype 0"),
    (frame(label("x", 2)), "takes one value, and has 0"),
    (frame(label("x", -1, 7)), "limit of 1000000"),
    (frame(label("x", 1_000_001, 7)), "limit of 1000000"),
    (frame(ints("x", 1), indices=[pb.Column(name="k", dtype=pb.NULL)]), "'k'|\"k\""),
    (field(1, FLOATS + field(6, b"1234567")), "column 'x': a float"),
    (field(1, STRINGS + field(7, b"\xff")), "column 'x': .* not UTF-8"),
    (field(1, ints("x").SerializeToString() + field(5, b"\x80")), "column 'x': a number"),
    (frame(ints("x")) * 65_536, "limit of 65535 columns"),
]


def test_a_malformed_frame_says_why_and_creates_nothing(writer, web, table_name):
    for message, cause in MALFORMED:
        with pytest.raises(Refused, match=cause):
            writer.write(table_name, [message, frame(ints("x", 1))])
    assert web.write(table_name, [frame(ints("x", 1))], save_mode="errorIfTableExists") == (1, 1)


def test_damaged_frames_are_refused_or_stored_readably(web, table_name):
    rng = random.Random(1)
    whole = frame(
        ints("n", 1, -1, 300),
        pb.Column(name="x", dtype=pb.FLOAT, floats=[1, 2, 3]),
        pb.Column(name="s", dtype=pb.STRING, strings=["a", "", "é"]),
        label("same", 3, 9),
        indices=[pb.Column(name="k", dtype=pb.TIME, times=[1, -2, 3])],
        null_values=[{}, {"nullColumns": {"s": True}}, {}],
        labels={"site": pb.Value(sval="x")},
    )
    refused = 0
    for _ in range(rounds(400)):
        damaged = bytearray(whole)
        for _ in range(rng.randint(1, 2)):
            damaged[rng.randrange(len(damaged))] = rng.choice([0, 1, 2, 0x80, rng.randrange(256)])
        try:
            web.write(table_name, [bytes(damaged)], save_mode="overwriteTable")
        except Refused:
            refused += 1
        else:
            assert web.read(table_name)
    assert 0 < refused < rounds(400)


def test_a_message_past_the_limit_is_refused(writer, table_name):
    with pytest.raises(Refused, match=str(MESSAGE_LIMIT)):
        writer.write(table_name, [bytes(MESSAGE_LIMIT + 1)])


def test_grpc_status_codes(rpc, table_name):
    def code(method, request):
        with pytest.raises(grpc.RpcError) as error:
            rpc.channel.unary_unary("/pb.Frames/" + method)(request)
        return error.value.code().name

    def delete(session):
        return pb.DeleteRequest(session=session, backend="kv", table=table_name).SerializeToString()

    assert code("Delete", delete(rpc.session)) == "NOT_FOUND"
    assert code("Delete", delete(None)) == "UNAUTHENTICATED"
    assert code("Delete", b"\xff") == "INVALID_ARGUMENT"
    assert code("Write", field(2, frame(ints("x", 1)))) == "INVALID_ARGUMENT"
    assert code("Exec", field(4, bytes(16 * 2**20))) == "RESOURCE_EXHAUSTED"
    assert code("Nope", b"") == "UNIMPLEMENTED"


@pytest.mark.parametrize(
    ("method", "target", "body", "status", "text"),
    [
        ("GET", "/", None, 200, '{"state":"running"}'),
        ("GET", "//_//status?x", None, 200, '{"state":"running"}'),
        ("POST", "/version", "{}", 200, '{"version":"0.13.0"}'),
        ("GET", "/_/config", None, 404, "no route"),
        ("GET", "/read", None, 405, "takes POST"),
        ("POST", "/read", "{", 400, "JSON"),
        ("POST", "/read", "[]", 400, "JSON object"),
        ("POST", "/read", '{"limit": "7"}', 400, "'limit' must be an integer"),
        ("POST", "/read", '{"columns": "x"}', 400, "'columns' must be a list"),
        ("POST", "/delete", '{"session": {"token": 1}}', 400, "'token' must be a string"),
        ("POST", "/delete", '{"session": null, "other": 1}', 500, "access key"),
        ("POST", "/write", b"", 400, "empty"),
        ("POST", "/write", b"\1\0", 400, "inside a block's length"),
        ("POST", "/write", block(b"12345")[:-1], 400, "4 bytes into a message of 5"),
        ("POST", "/write", struct.pack("<q", -1), 413, "limit"),
        ("POST", "/write", block(field(9, b"upsert")), 400, "no save mode named 'upsert'"),
    ],
)
def test_http_routes(web, method, target, body, status, text):
    reply = web.api.request(method, target, body)
    assert reply.status == status
    assert text in reply.body.decode()
    assert web.api.request("GET", "/").status == 200


def test_an_authorization_header_overrides_the_session(web, table_name, access_key):
    web.write(table_name, [frame(ints("x", 1))])
    with pytest.raises(Refused, match="access key"):
        web.read(table_name, {"Authorization": "Bearer wrong"})

    web.session["token"] = "wrong"
    basic = [f"{user}:{access_key}".encode() for user in ["ann", "__ACCESS_KEY"]]
    for header in [
        f"Bearer {access_key}",
        *(f"Basic {base64.b64encode(b).decode()}" for b in basic),
    ]:
        assert cells(web.read(table_name, {"Authorization": header}), "x") == [1]
