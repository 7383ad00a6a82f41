"""TLS on every port, and clients that verify it."""

import random
import signal
import socket
import ssl
import subprocess
from urllib.parse import urlsplit

import grpc
import pandas as pd
import pytest
import sheafdb
import v3io.dataplane
import v3io_frames
from certificates import make_certificate
from cli_harness import Cli
from harness import Api, Server
from row_groups import eventually
from v3io_frames import frames_pb2, frames_pb2_grpc
from wire import MIB, assert_invalid, get, put, read, write


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return make_certificate(tmp_path_factory.mktemp("certificate"))


@pytest.fixture(scope="module")
def server(certificate, tmp_path_factory):
    data = tmp_path_factory.mktemp("tls") / "data"
    server = Server(data, "--access-key", "key", *certificate.flags).start()
    yield server
    assert server.stop() == 0


@pytest.fixture
def api(server, certificate):
    return Api(server.url, "key", certificate.trust())


def test_requests_and_large_bodies_go_both_ways(api, table):
    put(api, table + "a", n=1)
    body = random.Random(1).randbytes(3 * MIB)
    write(api, table + "f", body)
    assert (get(api, table + "a"), read(api, table + "f")) == ({"n": 1}, body)


def test_a_reply_that_ends_the_connection_ends_tls_cleanly(server, certificate):
    address = urlsplit(server.url)
    plain = socket.create_connection((address.hostname, address.port), timeout=60)
    options = {"server_hostname": "localhost", "suppress_ragged_eofs": False}
    with certificate.trust().wrap_socket(plain, **options) as secure:
        secure.sendall(b"GET /_/health HTTP/1.0\r\n\r\n")
        assert secure.makefile("rb").read().endswith(b'{"Status":"ok"}')


def test_plain_http_is_told_to_use_tls(server):
    assert_invalid(Api(server.url, "key").request("GET", "/"), "https://")
    assert b"https://" in Api(server.frames["http"]).request("GET", "/").body


def test_tls_before_1_2_is_refused(server):
    address = urlsplit(server.url).netloc
    command = ["openssl", "s_client", "-connect", address, "-cipher", "DEFAULT@SECLEVEL=0"]
    for version, status in [("-tls1_1", 1), ("-tls1_2", 0)]:
        assert (
            subprocess.run([*command, version], input=b"", capture_output=True).returncode == status
        )


def test_the_published_clients_connect(server, certificate, table_name, monkeypatch):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificate.file))
    frame = pd.DataFrame({"n": range(20_000)}, index=pd.Index(map(str, range(20_000)), name="k"))
    frames = v3io_frames.Client(server.frames["http"], container="bigdata", token="key")
    frames.write("nosql", table_name, frame)
    sdk = v3io.dataplane.Client(endpoint=server.url, access_key="key")
    assert sdk.kv.get("bigdata", table_name, "7").output.item["n"] == 7
    sdk.close()

    # The Python client has no TLS over gRPC, so this uses its stubs.
    trust = grpc.ssl_channel_credentials(certificate.file.read_bytes())
    with grpc.secure_channel(urlsplit(server.frames["grpc"]).netloc, trust) as channel:
        session = {"container": "bigdata", "token": "key"}
        request = frames_pb2.ReadRequest(session=session, backend="kv", table=table_name)
        replies = frames_pb2_grpc.FramesStub(channel).Read(request)
        assert sum(sum(reply.columns[0].ints) for reply in replies) == frame.n.sum()


def test_our_clients_trust_only_the_given_authority(
    server, certificate, table, table_name, monkeypatch, tmp_path
):
    for ca_file in ["", make_certificate(tmp_path).file]:
        monkeypatch.setenv("SHEAF_CA_FILE", str(ca_file))
        assert "SHEAF_CA_FILE" in Cli(server.url, "key").fails("put", table + "a", "{}")
        with pytest.raises(sheafdb.UnavailableError, match="SHEAF_CA_FILE"):
            sheafdb.Client(server.url, "key").table("bigdata", table_name).get("a")
    monkeypatch.setenv("SHEAF_CA_FILE", str(tmp_path / "absent"))
    assert "SHEAF_CA_FILE" in Cli(server.url, "key").fails("ls")

    monkeypatch.setenv("SHEAF_CA_FILE", str(certificate.file))
    for url in [server.url, server.url.replace("127.0.0.1", "localhost")]:
        Cli(url, "key")("put", table + "a", '{"n": 1}')
        assert sheafdb.Client(url, "key").table("bigdata", table_name).get("a") == {"n": 1}


def test_our_clients_check_the_name(start_server, tmp_path, monkeypatch):
    elsewhere = make_certificate(tmp_path, "DNS:sheaf.invalid")
    server = start_server(*elsewhere.flags)
    monkeypatch.setenv("SHEAF_CA_FILE", str(elsewhere.file))
    for url in [server.url, server.url.replace("127.0.0.1", "localhost")]:
        assert "mismatch" in Cli(url).fails("ls")
        with pytest.raises(sheafdb.UnavailableError, match="mismatch"):
            sheafdb.Client(url).table("bigdata", "t").get("a")


def test_the_mount_and_backups_work_over_tls(server, certificate, start_mount, monkeypatch, table):
    monkeypatch.setenv("SHEAF_CA_FILE", str(certificate.file))
    sheaf, body = Cli(server.url, "key"), random.Random(2).randbytes(2 * MIB)
    sheaf("cp", "-", f"{table[1:]}f", stdin=body)
    assert (start_mount(sheaf, "--root", table).path / "f").read_bytes() == body
    assert body[:1000] in sheaf("backup", "-")


def test_https_to_a_plain_server_names_the_remedy(endpoint):
    assert "use http://" in Cli(endpoint.replace("http:", "https:")).fails("ls")


def test_sighup_reads_a_new_certificate_and_keeps_the_old_if_that_fails(start_server, tmp_path):
    certificate = make_certificate(tmp_path)
    server, old_trust = start_server(*certificate.flags), certificate.trust()

    def hang_up(message):
        server.process.send_signal(signal.SIGHUP)
        eventually(lambda: message in server.log.read_text())

    certificate.file.write_text("damaged")
    hang_up("keeping the old")
    before = Api(server.url, tls=old_trust)
    assert before.request("GET", "/").status == 200
    make_certificate(tmp_path)
    hang_up("read the TLS certificate again")
    for api in [before, Api(server.url, tls=certificate.trust())]:
        assert api.request("GET", "/").status == 200
    with pytest.raises(ssl.SSLCertVerificationError):
        Api(server.url, tls=old_trust).request("GET", "/")


def test_bad_files_stop_the_start(server, certificate, tmp_path):
    other = make_certificate(tmp_path)
    serve = ["serve", "--data", tmp_path / "d", "--listen", "127.0.0.1:0"]
    for flags, cause in [
        (["--tls-cert", certificate.file], "--tls-key"),
        (["--tls-cert", tmp_path / "absent", "--tls-key", certificate.key], "No such file"),
        (["--tls-cert", certificate.key, "--tls-key", certificate.key], "not a certificate"),
        (["--tls-cert", certificate.file, "--tls-key", other.key], "not the key"),
    ]:
        assert cause in Cli(server.url).fails(*serve, *flags, status=2)
    assert not (tmp_path / "d").exists()
