"""The command line's item commands, output and help, against a real server."""

import base64
import json
import random
import re
import signal
import struct
import unicodedata

import pytest
from cli_harness import BAD_USAGE, GUARD_FAILED, MISSING, Cli


@pytest.fixture
def t(table):
    return table.strip("/")


def load(api, table, items):
    operations = [{"Put": {"Key": name, "Item": item}} for name, item in items.items()]
    results = api.ok("BatchWriteItem", table, Operations=operations)["Results"]
    assert results == [{}] * len(items)


def names(rows):
    return [row["__name"] for row in rows]


def array(code, *numbers):
    header = struct.pack("<4I", 11223344, 1, 8 * len(numbers), {"q": 259, "d": 261}[code])
    return base64.b64encode(header + struct.pack(f"<{len(numbers)}{code}", *numbers)).decode()


VALUES = [
    (-(2**63), {"N": "-9223372036854775808"}),
    (2.0, {"N": "2.0"}),
    (True, {"BOOL": True}),
    ("12", {"S": "12"}),
    ("'\"\\\n\0é😀", {"S": "'\"\\\n\0é😀"}),
    ({"$double": "nan"}, {"N": "nan"}),
    ({"$double": "-inf"}, {"N": "-inf"}),
    ({"$blob": "AAH/"}, {"B": "AAH/"}),
    ({"$blob": array("d")}, {"B": array("d")}),
    ({"$time": "2023-11-14T22:13:20.00000025Z"}, {"TS": "1700000000:250"}),
    ({"$time": "1969-12-31T23:59:59.5Z"}, {"TS": "-1:500000000"}),
    ([], {"B": array("q")}),
    ([1, 2**63 - 1], {"B": array("q", 1, 2**63 - 1)}),
    ([1.0, {"$double": "inf"}], {"B": array("d", 1, float("inf"))}),
    (None, {"NULL": True}),
    ({"$decimal": "19.99"}, {"DEC": "19.99"}),
    (["a", [1], None], {"L": [{"S": "a"}, {"L": [{"N": "1"}]}, {"NULL": True}]}),
    ({"$list": [1]}, {"L": [{"N": "1"}]}),
    ({"a": {"$blob": "AA=="}, "b": {}}, {"M": {"a": {"B": "AA=="}, "b": {"M": {}}}}),
    ({"$map": {"$time": "noon"}}, {"M": {"$time": {"S": "noon"}}}),
    ({"$set": [0.1, 2]}, {"NS": ["0.1", "2"]}),
    ({"$floats": [0.1]}, {"F32": "zczMPQ=="}),
]


def test_plain_json_is_stored_with_the_right_types_and_comes_back_the_same(sheaf, typed_api, t):
    plain = {f"v{i:02}": value for i, (value, _) in enumerate(VALUES)}
    sheaf("put", f"{t}/k", json.dumps(plain))
    stored = typed_api.ok("GetItem", f"/{t}/k")["Item"]
    assert list(stored.values()) == [typed for _, typed in VALUES]
    assert json.dumps(sheaf.rows("get", f"{t}/k")) == json.dumps([plain])


def test_other_spellings_of_a_value(sheaf, t):
    item = {"a": [1, 2.5], "d": {"$double": "2"}, "t": {"$time": "2025-01-02T04:04:05+01:00"}}
    sheaf("put", f"{t}/k", json.dumps(item))
    expected = b'{"a":[1.0,2.5],"d":2.0,"t":{"$time":"2025-01-02T03:04:05Z"}}\n'
    assert sheaf("get", f"{t}/k") == expected


def test_a_number_that_a_double_would_change_is_a_decimal(sheaf, typed_api, t):
    sheaf("put", f"{t}/k", '{"a": 99999999999999.99, "b": 9223372036854775809}')
    sheaf("update", f"{t}/k", "a = a + :v", "--value", "v=0.1000000000000000001")
    a, b = "100000000000000.0900000000000000001", "9223372036854775809"
    assert typed_api.ok("GetItem", f"/{t}/k")["Item"] == {"a": {"DEC": a}, "b": {"DEC": b}}


def test_get_piped_into_put_copies_any_item(sheaf, typed_api, t):
    api, rng = typed_api, random.Random(7)
    makers = [
        lambda: {"N": str(rng.randint(-(2**63), 2**63 - 1))},
        lambda: {"N": repr(struct.unpack("d", rng.randbytes(8))[0])},
        lambda: {"S": "".join(chr(rng.choice([rng.randrange(256), 0x1F600])) for _ in range(9))},
        lambda: {"B": base64.b64encode(rng.randbytes(rng.randrange(40))).decode()},
        lambda: {"B": array("d", *(rng.uniform(-9, 9) for _ in range(rng.randrange(4))))},
        lambda: {
            "TS": f"{rng.randint(-(2**63), 2**63 - 1) >> rng.randrange(40)}:{rng.randrange(10**9)}"
        },
        lambda: {"NULL": True},
        lambda: {"DEC": f"{rng.randrange(10 ** rng.randint(1, 38))}e{rng.randint(-40, 9)}"},
        lambda: {"NS": [f"{rng.randrange(10**30)}e-{rng.randrange(30)}"]},
        lambda: {"F32": base64.b64encode(struct.pack("<f", rng.gauss(0, 9))).decode()},
        lambda: {"L": [rng.choice(makers)() for _ in range(rng.randrange(3))]},
        lambda: {"M": {rng.choice(["a", "$time", "$set", "$map"]): rng.choice(makers)()}},
    ]
    item = {f"a{i}": rng.choice(makers)() for i in range(600)}
    item |= {"first": {"TS": f"{-(2**63)}:0"}, "last": {"TS": f"{2**63 - 1}:999999999"}}
    api.ok("PutItem", f"/{t}/a", Item=item)
    sheaf("put", f"{t}/b", stdin=sheaf("get", f"{t}/a"))
    assert api.ok("GetItem", f"/{t}/b") == api.ok("GetItem", f"/{t}/a")


def test_json_as_windows_saves_it(sheaf, t):
    text = '{\r\n  "city": "Tromsø"\r\n}\r\n'
    sheaf("put", f"{t}/k", stdin=text.encode("utf-8-sig"))
    assert sheaf.rows("get", f"{t}/k") == [{"city": "Tromsø"}]
    assert "save it as UTF-8" in sheaf.fails("put", f"{t}/k", stdin=text.encode("utf-16"))


@pytest.mark.parametrize(
    ("item", "complaint"),
    [
        ("", "malformed JSON"),
        ('{"a": 1', "at byte 7"),
        ("[1]", "not a JSON object"),
        ('{"a": ' + "[" * 33 + "]" * 33 + "}", "32"),
        ('{"a": 0.' + "1" * 39 + "}", "38"),
        ('{"a": {"$set": []}}', "'a': "),
        ('{"a": {"$blob": "!"}}', "base64"),
        ('{"a": {"$time": "noon"}}', "not a time"),
        ('{"a": {"$time": "infinite-future"}}', "not a time"),
        ('{"__size": 1}', "read-only"),
    ],
)
def test_a_bad_item_is_explained_and_not_written(sheaf, api, t, item, complaint):
    assert complaint in sheaf.fails("put", f"{t}/k", item)
    assert api.call("GetItem", f"/{t}/k").status == 404


def test_input_past_the_request_limit_is_refused(sheaf, t):
    assert "limit of 16777216 bytes" in sheaf.fails("put", f"{t}/k", stdin=b" " * (17 << 20))


def test_put_replaces_merges_and_guards(sheaf, t):
    key = f"{t}/k"
    sheaf("put", key, '{"a": 1, "b": 1}', "--new")
    assert "already exists" in sheaf.fails("put", key, "{}", "--new", status=GUARD_FAILED)
    guard = ["--if", "a == :a", "--value"]
    assert "false" in sheaf.fails("put", key, "{}", *guard, "a=2", status=GUARD_FAILED)
    assert "blank" in sheaf.fails("put", key, "{}", "--if", "")
    sheaf("put", key, '{"b": 2}', "--merge", *guard, "a=1")
    assert sheaf.rows("get", key) == [{"a": 1, "b": 2}]
    sheaf("put", key, "{}")
    assert sheaf.rows("get", key) == [{}]


def test_update_keeps_bound_text_as_text(sheaf, t):
    note = "x'; admin = true; y = \"=:n"
    bindings = ["--text", f"note={note}", "--value", ":n=[1, 2]", "--text", "empty="]
    sheaf("update", f"{t}/k", "note = :note; n = sum(:n); e = :empty", *bindings)
    sheaf("update", f"{t}/k", "n = 0", "--if", "n > 3", "--else", "n = n + 10")
    assert sheaf.rows("get", f"{t}/k") == [{"note": note, "n": 13, "e": ""}]


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["a = :v", "--value", "v=Oslo"], "use --text"),
        (["a = :v", "--value", "v"], "like limit=10"),
        (["a = :v", "--value", "v=1", "--text", "v=2"], "already bound"),
        (["a = :v", "--text", b"v=\xff"], "not UTF-8"),
        (["a = :v"], ":v"),
        (["a = 1", "--else", "a = 2"], "--if"),
        (["a = = 1"], "Invalid argument"),
    ],
)
def test_a_bad_update_is_explained_and_not_written(sheaf, api, t, words, complaint):
    assert complaint in sheaf.fails("update", f"{t}/k", *words)
    assert api.call("GetItem", f"/{t}/k").status == 404


def test_what_is_missing_is_named(sheaf, t):
    sheaf("put", f"{t}/k", "{}")
    assert f"{t}/other: No such file" in sheaf.fails("get", f"{t}/other", status=MISSING)
    assert f"{t}/sub: No such file" in sheaf.fails("scan", f"{t}/sub", status=MISSING)
    assert "no container 'nowhere'" in sheaf.fails("put", "nowhere/t/k", "{}", status=MISSING)
    assert "sheaf get" in sheaf.fails("scan", f"{t}/k")
    assert "sheaf scan" in sheaf.fails("get", t)
    assert "CONTAINER/TABLE/NAME" in sheaf.fails("put", f"{t}/", "{}")


def test_scan_options(sheaf, api, t):
    keys = [f"{group}.{n}" for group in ["ann", "bob", ""] for n in range(1, 5)]
    load(api, f"/{t}/", {key: {"n": {"N": key[-1]}} for key in keys})

    def scan(*words):
        return names(sheaf.rows("scan", t, *words))

    assert sorted(scan()) == sorted(keys)
    assert sorted(scan("--filter", "n > :n", "--value", "n=3")) == [".4", "ann.4", "bob.4"]
    assert scan("--key", "ann", "--from", "2", "--before", "4") == ["ann.2", "ann.3"]
    assert scan("--key", "bob", "--reverse", "--limit", "2") == ["bob.4", "bob.3"]
    assert scan("--key=ann", "--from=", "--reverse")[0] == "ann.4"
    assert scan("--key", "") == [".1", ".2", ".3", ".4"]
    assert sorted(scan("--reverse", "--limit-per-group", "1")) == [".4", "ann.4", "bob.4"]
    assert sheaf.rows("scan", t, "-k", "ann", "-c", "n", "-n", "1") == [{"n": 1}]
    assert len(scan("--limit", "010")) == 10
    assert "--key" in sheaf.fails("scan", t, "--from", "2")
    assert "--key" in sheaf.fails("scan", t, "--reverse")


@pytest.fixture
def several_pages(api, t):
    keys = [f"k{i}" for i in range(2500)]
    load(api, f"/{t}/", {key: {"text": {"S": "x" * 2000}} for key in keys})
    return keys


def test_scan_follows_pages_and_counts_its_limit_over_them(sheaf, t, several_pages):
    assert sorted(names(sheaf.rows("scan", t))) == sorted(several_pages)
    assert len(set(names(sheaf.rows("scan", t, "--limit", 2222)))) == 2222
    table = sheaf("scan", t, "--table").decode()
    assert sorted(re.findall(r"^k\d+", table, re.MULTILINE)) == sorted(several_pages)
    assert table.count("__name") == 3


@pytest.mark.parametrize("restore_signals", [True, False])
def test_a_closed_pipe_ends_the_command_quietly(sheaf, t, several_pages, restore_signals):
    with sheaf.start("scan", t, restore_signals=restore_signals) as process:
        assert json.loads(process.stdout.readline())["__name"] in several_pages
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode in (-signal.SIGPIPE, 128 + signal.SIGPIPE)


def test_output_that_cannot_be_written_is_a_failure(sheaf):
    with open("/dev/full", "wb") as full:
        status, _, errors = sheaf.run("ls", stdout=full)
    assert status == 1 and "No space left" in errors


def test_a_terminal_gets_an_aligned_table(sheaf, t):
    sheaf("put", f"{t}/a.1", '{"city": "東京", "km": 1200, "raw": {"$blob": "AAH/"}}')
    sheaf("put", f"{t}/a.2", json.dumps({"city": "Tromsø", "km": 2.5, "why": "y" * 70}))
    assert sheaf.on_terminal("scan", t, "--key", "a").splitlines() == [
        "__name  city      km  raw            why",
        "------  ------  ----  -------------  " + "-" * 60,
        "a.1     東京    1200  <3-byte blob>",
        "a.2     Tromsø   2.5                 " + "y" * 59 + "…",
    ]
    assert sheaf.on_terminal("get", f"{t}/a.2") == f"city  Tromsø\nkm    2.5\nwhy   {'y' * 70}\n"
    assert sheaf.on_terminal("scan", t, "-c", "km,__name").split()[:2] == ["km", "__name"]
    assert sheaf.on_terminal("scan", t, "--filter", "km < 0") == "(no rows)\n"
    assert sheaf.on_terminal("get", f"{t}/a.2", "-c", "km", "--json") == '{"km":2.5}\n'


def test_nothing_from_the_store_steers_a_terminal(sheaf, t):
    text = "\x1b]0;title\x07\x9b2J\r\x7f\u202e"
    name = "a\r\x9b\u202e"
    item = {"v\u202e": text}
    sheaf("put", f"{t}/{name}", json.dumps(item))
    sheaf("cp", "-", f"{t}/{name}", stdin=text.encode() + b"\x9b")
    get = json.dumps([{"Get": {"Key": name}}])
    for words in [
        ["scan", t],
        ["scan", t, "--json"],
        ["ls", t],
        ["get", f"{t}/{name}"],
        ["get", f"{t}/{name}-missing"],
        ["cat", f"{t}/{name}"],
        ["transact", t, get],
    ]:
        shown = sheaf.on_terminal(*words)
        assert "\\u202e" in shown, words
        assert {c for c in shown if unicodedata.category(c).startswith("C")} <= {"\n"}, words
    assert json.loads(sheaf.on_terminal("get", f"{t}/{name}", "--json")) == item


def transfer(amount):
    values = {"sum": amount}
    return json.dumps(
        [
            {"Put": {"Key": "ann.log", "Item": {"paid": amount}}},
            {
                "Update": {
                    "Key": "ann.cash",
                    "UpdateExpression": "balance = balance - :sum",
                    "ConditionExpression": "balance >= :sum",
                    "ExpressionValues": values,
                }
            },
            {"Get": {"Key": "ann.cash"}},
            {"Get": {"Key": "ann.absent"}},
            {"Scan": {"ShardingKey": "ann"}},
        ]
    ).encode()


def test_transact_applies_all_operations_or_none(sheaf, t):
    sheaf("put", f"{t}/ann.cash", '{"balance": 70}')
    put, update, get, absent, scan = sheaf.rows("transact", t, stdin=transfer(50))
    assert (put, update, get["Item"], absent["Item"]) == ({}, {}, {"balance": 20}, None)
    state = [{"__name": "ann.cash", "balance": 20}, {"__name": "ann.log", "paid": 50}]
    assert scan["Items"] == state
    assert "operation 1" in sheaf.fails("transact", t, transfer(21), status=GUARD_FAILED)
    assert sheaf.rows("scan", t, "--key", "ann") == state


def test_transact_takes_tokens_and_several_groups(sheaf, t):
    sheaf("put", f"{t}/ann.cash", '{"balance": 70}')
    [read] = sheaf.rows("transact", t, '[{"Get": {"Key": "ann.cash"}}]')
    guarded = ["transact", t, transfer(1), "--if-unchanged", read["ReadToken"]]
    once = [*guarded, "--idempotency-token", "payment 1"]
    assert sheaf(*once) == sheaf(*once)
    sheaf.fails(*guarded, status=GUARD_FAILED)
    assert sheaf.rows("get", f"{t}/ann.cash") == [{"balance": 69}]

    both = '[{"Delete": {"Key": "ann.cash"}}, {"Put": {"Key": "bob.cash", "Item": {}}}]'
    assert "bob" in sheaf.fails("transact", t, both)
    sheaf("transact", t, both, "--cross-group")
    assert sorted(names(sheaf.rows("scan", t))) == ["ann.log", "bob.cash"]


@pytest.mark.parametrize(
    ("operations", "complaint"),
    [
        ('{"Put": {"Key": "a"}}', "array of operations"),
        ('[{"Put": {"Key": "a"}}, 1]', "operation 1"),
        ('[{"Put": {"Key": "a", "Item": {"n": {"$time": "noon"}}}}]', "'n': 'noon'"),
        ('[{"Put": {"Key": "a", "Condition": "false"}}]', "Condition"),
    ],
)
def test_a_bad_transaction_is_explained_and_not_written(sheaf, api, t, operations, complaint):
    assert complaint in sheaf.fails("transact", t, operations)
    assert api.call("GetItem", f"/{t}/a").status == 404


def test_expiry_of_a_table_and_of_an_item(sheaf, t):
    def lifetime(*flags):
        sheaf("rm", "-f", f"{t}/k")
        sheaf("put", f"{t}/k", "{}", *flags)
        [item] = sheaf.rows("get", f"{t}/k", "-c", "__expires_secs,__mtime_secs")
        return item.get("__expires_secs", item["__mtime_secs"]) - item["__mtime_secs"]

    sheaf.fails("expiry", "clear", t, status=MISSING)
    sheaf("expiry", "set", t, 3600)
    assert sheaf.rows("expiry", "show", t) == [{"ttl_seconds": 3600}]
    assert lifetime() == pytest.approx(3600, abs=1)
    assert lifetime("--ttl", 600) == pytest.approx(600, abs=1)
    assert lifetime("--ttl", 0) == 0
    sheaf("expiry", "set", f"{t}/day=1", 0)
    sheaf("expiry", "clear", f"{t}/day=1")
    assert sheaf.rows("expiry", "show", f"{t}/day=1") == [{"ttl_seconds": 3600}]
    sheaf("expiry", "clear", t)
    assert lifetime() == 0


def test_regions_are_split_listed_and_merged(sheaf, t):
    def bounds():
        return [(row["start"], row["end"]) for row in sheaf.rows("regions", "list", t)]

    sheaf("put", f"{t}/a.1", "{}")
    for key in "abc":
        sheaf("regions", "split", t, key)
    one, two, three, four = bounds()
    sheaf("regions", "merge", t, "--first", 2, "--last", 3)
    assert bounds() == [one, (two[0], three[1]), four]
    assert "regions 1 to 3" in sheaf.fails("regions", "merge", t, "--last", 4)
    sheaf("regions", "merge", t)
    assert bounds() == [("", "")]


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["fetch"], "there is no command 'fetch'; see `sheaf --help`"),
        (["quer", "bigdata/t"], "no command 'quer' (did you mean query?)"),
        (["regions", "lst"], "no command 'lst' (did you mean list?); see `sheaf regions --help`"),
        (["scan", "bigdata/t", "--filtr", "a"], "no flag '--filtr' (did you mean --filter?)"),
        (["help", "quer"], "no command 'quer' (did you mean query?)"),
        (["scan", "bigdata/t", "--filter", "a", "==", "1"], "'==' is not expected here. A value"),
        (["scan", "--filter", "--a > 0"], "TABLE is required"),
        (["get"], "PATH is required; see `sheaf get --help`"),
        (["scan", "bigdata/t", "--limit", "0"], "--limit must be at least 1"),
        (["scan", "bigdata/t", "--limit", "9" * 20], "a whole number"),
        (["expiry", "set", "bigdata/t", 100 * 365 * 86400 + 1], "at most"),
    ],
)
def test_bad_usage_points_to_help(sheaf, words, complaint):
    assert complaint in sheaf.fails(*words, status=BAD_USAGE)


def test_sizes_take_units_and_bounds(sheaf, start_server, tmp_path):
    serve = ["serve", "--data", tmp_path / "unused", "--listen", "127.0.0.1:0", "--memory"]
    for size, complaint in [
        ("8MB", "at least 8MiB"),
        ("1.5GiB", "a size"),
        ("9" * 9 + "T", "most"),
    ]:
        assert complaint in sheaf.fails(*serve, size, status=BAD_USAGE)
    assert Cli(start_server("--memory", "8192 kib").url).rows("ls")


def test_version_and_help(sheaf):
    assert re.fullmatch(rb"sheaf \d+\.\d+\.\d+\n", sheaf("--version"))
    assert sheaf.run()[0] == sheaf.run("regions")[0] == BAD_USAGE
    listing = sheaf("--help").decode().split("Subcommands:\n")[1].split("\n\n")[0]
    commands = re.findall(r"^  (\w+)", listing, re.MULTILINE)
    assert {"serve", "put", "regions"} <= set(commands)
    for command in commands:
        assert f"sheaf {command}" in sheaf(command, "--help").decode().split("Examples:")[1]
    assert sheaf("help", "regions", "split") == sheaf("regions", "split", "--help")


def test_a_path_may_be_a_v3io_url(sheaf, t):
    sheaf("put", f"v3io://{t}/k", '{"n": 1}')
    assert (
        sheaf.rows("get", f"{t}/k") == sheaf.rows("query", f"v3io://{t}", "-c", "n") == [{"n": 1}]
    )
