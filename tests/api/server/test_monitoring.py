"""Health, metrics and logs."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from urllib.parse import urlsplit

import grpc
import pytest
import v3io_frames
from harness import Api
from metrics import metric, samples
from row_groups import eventually
from wire import RawConnection, get, put, write


def lines_of(server):
    return [json.loads(line) for line in server.log.read_text().splitlines()]


def test_health_needs_no_key_and_metrics_need_one(start_server):
    stranger = Api(start_server("--access-key", "key").url, None)
    reply = stranger.request("GET", "/_/health")
    assert (reply.status, reply.json) == (200, {"Status": "ok"})
    assert stranger.request("HEAD", "/_/health").status == 200
    assert stranger.request("GET", "/_/metrics").status == 401


def test_requests_errors_and_durations_are_counted_by_function(start_server):
    server = start_server("--access-key", "key")
    api = Api(server.url, "key")
    for n in range(3):
        put(api, f"/bigdata/t/{n}", k=str(n))
    for n in range(5):
        get(api, f"/bigdata/t/{n}")
    write(api, "/bigdata/f", bytes(3_000_000))
    api.request("GET", "/bigdata/f")
    api.call("Made up", "/bigdata/t/")
    Api(server.url, "wrong").call("PutItem", "/bigdata/t/0")
    for url in server.frames.values():
        with pytest.raises(v3io_frames.Error):
            v3io_frames.Client(url, container="bigdata", token="key").read("nosql", "absent")

    def counts(name, *labels):
        return {
            tuple(s.labels[label] for label in labels): s.value
            for s in samples(api)
            if s.name == name and s.value and s.labels["function"] != "Metrics"
        }

    totals = {"PutItem": 4, "GetItem": 5, "PutObject": 1, "GetObject": 1, "Unknown": 1}
    totals = {("web", function): n for function, n in totals.items()}
    totals |= {("frames", "Read"): 2, ("frames", "Version"): 2}
    assert counts("sheaf_requests_total", "api", "function") == totals
    assert counts("sheaf_request_duration_seconds_count", "api", "function") == totals
    assert counts("sheaf_request_errors_total", "function", "error") == {
        ("GetItem", "not_found"): 2,
        ("PutItem", "unauthenticated"): 1,
        ("Unknown", "invalid"): 1,
        ("Read", "not_found"): 2,
    }
    durations = "sheaf_request_duration_seconds"
    assert metric(api, durations + "_bucket", function="GetItem", le="+Inf") == 5
    assert metric(api, durations + "_sum", function="GetItem") > 0


def test_refused_frames_calls_and_abandoned_transfers_are_counted(start_server):
    server = start_server("--access-key", "key")
    api = Api(server.url, "key")
    for target, body in [("/read", "{"), ("/history", "{}"), ("/nothing", "")]:
        Api(server.frames["http"], None).request("POST", target, body)
    with RawConnection(Api(server.frames["http"])) as raw:
        raw.send(b"not HTTP\r\n\r\n")
        assert raw.reply().status == 400
    address = urlsplit(server.frames["grpc"]).netloc
    with grpc.insecure_channel(address) as channel, pytest.raises(grpc.RpcError):
        channel.unary_unary("/pb.Frames/Delete")(b"\xff")
    with RawConnection(api) as raw:
        raw.send(raw.head("PUT", "/bigdata/f", "Content-Length: 9"), b"half")

    eventually(lambda: metric(api, "sheaf_request_errors_total") == 6)
    assert {
        (s.labels["function"], s.labels["error"])
        for s in samples(api)
        if s.name == "sheaf_request_errors_total"
    } == {
        ("Read", "invalid"),
        ("History", "unauthenticated"),
        ("Unknown", "not_found"),
        ("Unknown", "invalid"),
        ("Delete", "invalid"),
        ("PutObject", "unavailable"),
    }


@pytest.mark.embedded
def test_the_engine_reports_syncs_cache_disk_and_conflicts(start_server):
    server = start_server("--threads", 2)
    api = Api(server.url)
    syncs = metric(api, "sheaf_fsync_duration_seconds_count")
    for n in range(10):
        put(api, "/bigdata/t/a", n=n)
    assert metric(api, "sheaf_fsync_duration_seconds_count") >= syncs + 10

    hits, misses = (metric(api, f"sheaf_cache_{kind}_total") for kind in ["hits", "misses"])
    for name in ["a", "absent"]:
        get(api, f"/bigdata/t/{name}")
    assert metric(api, "sheaf_cache_hits_total") > hits
    assert metric(api, "sheaf_cache_misses_total") == misses + 1

    def slow_update(_):
        work = "a=init_array(2000000,'int'); REMOVE a;" * 10
        Api(server.url).ok("UpdateItem", "/bigdata/t/a", UpdateExpression=work)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(slow_update, range(8)))
    assert metric(api, "sheaf_conflicts_total") > 0

    server.stop()
    api = Api(server.start().url)
    for name in ["sheaf_disk_used_bytes", "sheaf_disk_free_bytes", "process_resident_memory_bytes"]:
        assert metric(api, name) > 1000


def test_the_log_is_json_and_names_slow_requests(start_server):
    server = start_server("--slow-request-ms", 0, "--access-key", "key")
    api = Api(server.url, "key")
    hostile = '/bigdata/t/"},{\\'
    api.request("POST", hostile + "?query", "{}", {"X-v3io-function": "GetItem"})
    server.stop()
    first, slow, last = lines_of(server)
    assert (first["message"], first["url"]) == ("serving", server.url)
    assert last["message"].startswith("stopping")
    datetime.fromisoformat(slow.pop("time"))
    assert slow.pop("ms") >= 0 and slow == {
        "level": "warning",
        "message": "slow request",
        "api": "web",
        "function": "GetItem",
        "path": hostile,
        "outcome": "not_found",
        "key_name": "--access-key",
    }


def test_the_slow_log_leaves_out_quick_requests_and_floods(start_server):
    quiet, loud = start_server("--slow-request-ms", 60_000), start_server("--slow-request-ms", 0)
    for server, slow in [(quiet, 0), (loud, 500)]:
        api = Api(server.url)
        for _ in range(500):
            api.call("Nothing", "/")
        assert metric(api, "sheaf_slow_requests_total") == slow
    assert len(lines_of(quiet)) == 1
    assert 20 < len(lines_of(loud)) < 500


def test_sighup_does_not_stop_a_server_without_tls(start_server):
    server = start_server()
    server.process.send_signal(signal.SIGHUP)
    eventually(lambda: "ignoring SIGHUP" in server.log.read_text())
    assert Api(server.url).request("GET", "/_/health").status == 200


def test_the_log_can_be_text(start_server):
    server = start_server("--log-format", "text")
    assert f'[info] serving url="{server.url}"' in server.log.read_text()
