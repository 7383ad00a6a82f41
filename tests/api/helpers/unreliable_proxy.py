"""An HTTP proxy in front of a test's server that loses what the test tells it to."""

import http.server
import json
import threading
from contextlib import closing

from harness import Api


class Exchange(http.server.BaseHTTPRequestHandler):
    """One request. A fault is a function that takes it; the connection is dropped afterwards."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        self.body = self.rfile.read(int(self.headers["Content-Length"]))
        self.members = json.loads(self.body or "{}")
        self.server.requests.append(self.members)
        fault = self.server.faults.pop(0) if self.server.faults else None
        self.close_connection = fault is not None
        (fault or Exchange.relay)(self)

    def forward(self):
        """Returns the server's reply, and tells the client nothing."""
        with closing(Api(self.server.upstream, access_key=None)) as api:
            return api.request("POST", self.path, self.body, dict(self.headers))

    def answer(self, status, body, missing_bytes=0):
        self.send_response(status)
        self.send_header("Content-Length", len(body) + missing_bytes)
        if self.close_connection:
            self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body)

    def relay(self):
        reply = self.forward()
        self.answer(reply.status, reply.body)

    def log_message(self, *_):
        pass


def lose_request(exchange):
    pass


def lose_reply(exchange):
    exchange.forward()


def cut_reply(exchange):
    reply = exchange.forward()
    exchange.answer(reply.status, reply.body[:-1], missing_bytes=1)


def gateway_timeout(exchange):
    exchange.forward()
    exchange.answer(504, b"<html>Gateway Timeout</html>")


def overloaded(exchange):
    exchange.answer(503, b'{"ErrorCode":-11,"ErrorMessage":"Resource temporarily unavailable"}')


class Proxy(http.server.ThreadingHTTPServer):
    """`faults` holds what becomes of the next requests, None for passing one on."""

    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), Exchange)
        self.upstream = upstream
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.faults = []
        self.requests = []
        self.dropped = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,)).start()

    def shutdown_request(self, request):
        super().shutdown_request(request)
        self.dropped.set()

    def close(self):
        self.shutdown()
        self.server_close()
