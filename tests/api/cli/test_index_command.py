"""`sheaf index`, and what `sheaf query` does with an index."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from cli_harness import GUARD_FAILED, MISSING, Cli
from indexes import settled
from wire import put, put_many

# More than a request builds by itself.
MANY = 1500


@pytest.fixture
def orders(api, table):
    put_many(api, table, {f"o{n}": {"status": n % 3, "placed": n} for n in range(30)})
    put(api, f"{table}undated", status=1)
    return table


def test_an_index_is_created_listed_and_dropped(sheaf, orders):
    assert sheaf("index", "create", orders, "b", "-k", "status,shop", "-k", "é") == b""
    sheaf("index", "create", orders, "a", "-s", "placed", "--include", "*", "--unique")
    sheaf("index", "create", orders, "c", "-k", "placed", "--include", "status, shop")
    assert sheaf.rows("index", "list", orders) == [
        {"name": "a", "sorting_key": "placed", "include": "*", "unique": True, "state": "ready"},
        {"name": "b", "key": "status,shop,é", "unique": False, "state": "ready"},
        {"name": "c", "key": "placed", "include": "status,shop", "unique": False, "state": "ready"},
    ]
    sheaf("index", "drop", orders, "b")
    assert sheaf.rows("table", "show", orders)[0]["indexes"] == "a:ready,c:ready"


def test_a_refusal_gives_its_cause_and_status(sheaf, orders):
    sheaf("index", "create", orders, "i", "--key", "status")
    taken = sheaf.fails("index", "create", orders, "i", "--key", "placed", status=GUARD_FAILED)
    assert "has an index named 'i'" in taken
    assert "--key" in sheaf.fails("index", "create", orders, "j")
    assert "repeats the column 'a'" in sheaf.fails("index", "create", orders, "j", "-k", "a,a")
    assert "UTF-8" in sheaf.fails("index", "create", orders, "j", "-k", b"\xff")
    assert "no index named 'j'" in sheaf.fails("index", "drop", orders, "j", status=MISSING)
    for words in [["create", "i", "-k", "a"], ["list"], ["drop", "i"]]:
        sheaf.fails("index", words[0], f"{orders}none", *words[1:], status=MISSING)
    assert [index["name"] for index in sheaf.rows("index", "list", orders)] == ["i"]


def test_create_waits_for_a_build_unless_told_not_to(sheaf, api, table):
    put_many(api, table, {f"o{n}": {"n": n} for n in range(MANY)})
    sheaf("index", "create", table, "waited", "-k", "n")
    assert sheaf.rows("index", "list", table)[0]["state"] == "ready"
    assert sheaf.on_terminal("index", "create", table, "left", "-k", "n", "--no-wait") == ""
    assert settled(api, table, "left")["State"] == "ready"


@pytest.fixture
def scripted():
    """`sheaf`, and the replies that it will get. A real build may end before anyone sees it."""
    replies = []

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            body = json.dumps(replies.pop(0)).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield Cli(f"http://127.0.0.1:{server.server_port}"), replies
        server.shutdown()
    assert not replies


def test_a_build_under_way_shows_its_progress(scripted):
    sheaf, replies = scripted
    index = {"Name": "i", "Key": ["n"], "SortingKey": [], "Include": [], "Unique": False}
    building = index | {"State": "building", "RowsDone": 7, "PercentDone": 40}
    create = ["index", "create", "bigdata/t", "i", "-k", "n"]

    def table_with(*indexes):
        return {"PartitionBy": [], "Indexes": indexes}

    replies += [building, table_with(building), table_with(index | {"State": "ready"})]
    shown = sheaf.on_terminal(*create)
    assert "Building" in shown and "40%" in shown and not replies
    replies += [building, table_with()]
    assert "dropped before" in sheaf.fails(*create, status=MISSING)
    replies += [building, table_with(building)]
    sheaf(*create, "--no-wait")
    [listed] = sheaf.rows("index", "list", "bigdata/t")
    assert (listed["state"], listed["percent_done"], listed["rows_done"]) == ("building", 40, 7)


@pytest.mark.parametrize(
    ("rows", "flags"),
    [(2, []), (2, ["--no-wait"]), pytest.param(MANY, [], marks=pytest.mark.embedded)],
)
def test_a_failed_build_is_a_failure_with_its_cause(sheaf, api, table, rows, flags):
    put_many(api, table, {f"o{n}": {"n": n} for n in range(rows)})
    # Rows are built in the order of a scan, so only the last of them repeats a value.
    first, *_, last = (item["__name"]["S"] for item in api.scan(table))
    put(api, table + last, n=int(first[1:]))
    message = sheaf.fails("index", "create", table, "i", "-k", "n", "--unique", *flags)
    [index] = sheaf.rows("index", "list", table)
    assert index["state"] == "failed" and index["cause"] in message
    assert f"'{first}'" in message and f"'{last}'" in message


def test_a_query_is_ordered_and_explains_its_index(sheaf, orders):
    query = ["query", orders, "-f", "status == 1"]
    assert "create an index" in sheaf.fails(*query, "--order-by", "placed")
    assert "did you mean" in sheaf.fails(*query, "--order-by", "plaecd").lower()
    assert "--order-by" in sheaf.fails(*query, "--reverse")
    sheaf("index", "create", orders, "by_status", "-k", "status", "-s", "placed")

    def first_two(*flags):
        return [row["__name"] for row in sheaf.rows(*query, "--order-by=placed", "-n", 2, *flags)]

    assert first_two() == ["o1", "o4"]
    assert first_two("--reverse") == ["undated", "o28"]
    assert first_two("--reverse", "--missing-last") == ["o28", "o25"]
    csv = sheaf(*query, "--order-by=placed", "-n", 2, "-c", "placed", "--format=csv")
    assert csv.split() == [b"placed", b"1", b"4"]

    def cost(*flags):
        plan = json.loads(sheaf(*query, "--explain", *flags))
        return plan["access"], plan.get("index"), plan["rows_read"], plan["rows_returned"]

    assert cost() == ("index", "by_status", 11, 11)
    assert cost("--order-by=placed", "-n", 2) == ("index", "by_status", 2, 2)
    assert cost("--no-indexes") == ("full-scan", None, 31, 11)
