"""The web API's formats as tests write and read them: values, errors, listings, raw HTTP."""

import base64
import http.client
import json
import re
import socket
import struct
import urllib.parse
from xml.etree import ElementTree

from harness import Reply

KIB = 1024
MIB = 1024 * KIB
GIB = 1024 * MIB

VERIFIER = "X-v3io-transaction-verifier"

# Status, ErrorCode, ErrorMessage.
NOT_FOUND = (404, -2, "No such file or directory")
NO_CONTAINER = (404, -2, "Container not found")
CONDITION_FALSE = (400, -16777244, "Condition evaluated to false")
ITEM_EXISTS = (400, -369098809, "Item already exists")
NOT_AUTHENTICATED = (401, -1, "Operation not permitted")
FORBIDDEN = (403, -13, "Permission denied")
NOT_EMPTY = (409, -39, "Directory not empty")
TOO_LARGE = (413, -27, "File too large")
UNAVAILABLE = (503, -11, "Resource temporarily unavailable")
NOT_IMPLEMENTED = (501, -95, "Operation not supported")


def error_of(reply):
    """The reply as one of the tuples above."""
    assert reply.headers["Content-Type"] == "application/json", (reply.status, reply.body[:200])
    body = json.loads(reply.body.decode())
    return reply.status, body.get("ErrorCode"), body.get("ErrorMessage")


def assert_invalid(reply, *mentions):
    """The reply refuses bad input, with a detail that holds each of `mentions`."""
    assert reply.status == 400, reply.body[:200]
    _, code, message = error_of(reply)
    assert code == -22 and re.match(r"Invalid argument: \S", message), reply.body
    for mention in mentions:
        assert mention in message


def typed_value(value):
    match value:
        case bool():
            return {"BOOL": value}
        case int() | float():
            return {"N": repr(value)}
        case str():
            return {"S": value}
    return {"B": base64.b64encode(value).decode()}


def plain_value(value):
    [(tag, content)] = value.items()
    if tag == "N":
        return int(content) if re.fullmatch(r"-?\d+", content) else float(content)
    return base64.b64decode(content) if tag == "B" else content


def typed(**attributes):
    return {name: typed_value(value) for name, value in attributes.items()}


def plain(item):
    return {name: plain_value(value) for name, value in item.items()}


def array(code, *elements):
    """An array's blob; `code` is "q" for integers or "d" for doubles."""
    header = struct.pack("<4I", 11223344, 1, 8 * len(elements), {"q": 259, "d": 261}[code])
    return header + struct.pack(f"<{len(elements)}{code}", *elements)


def put(api, path, **attributes):
    api.ok("PutItem", path, Item=typed(**attributes))


def put_many(api, table, items):
    """Fills a table quickly from {name: attributes}."""
    puts = [{"Put": {"Key": name, "Item": typed(**item)}} for name, item in items.items()]
    for start in range(0, len(puts), 5000):
        results = api.ok("BatchWriteItem", table, Operations=puts[start : start + 5000])["Results"]
        assert not any(results)


def get(api, path, attributes="*"):
    """The item's plain values, or None if it is missing."""
    reply = api.call("GetItem", path, AttributesToGet=attributes)
    if reply.status == 200:
        return plain(reply.json["Item"])
    assert error_of(reply) == NOT_FOUND
    return None


def names_of(items):
    return [item["__name"]["S"] for item in items]


def version_of(reply):
    """The mtime in a reply's verifier header, as (seconds, nanoseconds)."""
    shape = r"__mtime_secs==([1-9]\d*) and __mtime_nsecs==(0|[1-9]\d{0,8})"
    return tuple(map(int, re.fullmatch(shape, reply.headers[VERIFIER]).groups()))


def write(api, path, body=b"", append=False):
    """Writes an object, or makes a directory if `path` ends in a slash."""
    reply = api.request("PUT", urllib.parse.quote(path), body, {"Range": "-1"} if append else {})
    assert (reply.status, reply.body) == (200, b"")
    return reply


def read(api, path):
    """The object's body, or None if it is missing."""
    reply = api.request("GET", urllib.parse.quote(path))
    if reply.status == 200:
        return reply.body
    assert error_of(reply) == NOT_FOUND
    return None


def delete(api, path):
    reply = api.request("DELETE", urllib.parse.quote(path))
    assert (reply.status, reply.body) == (204, b"")


def request_listing(api, prefix, **parameters):
    """Lists a directory of the container bigdata; max_keys stands for max-keys, and so on."""
    query = {"prefix": prefix} | {name.replace("_", "-"): v for name, v in parameters.items()}
    text = urllib.parse.urlencode(query, quote_via=urllib.parse.quote)
    return api.request("GET", f"/bigdata?{text}")


def xml_of(reply):
    assert reply.status == 200, reply.body
    return ElementTree.fromstring(reply.body)


def listing(api, prefix, **parameters):
    return xml_of(request_listing(api, prefix, **parameters))


def objects_in(page):
    return [key.text for key in page.iterfind("Contents/Key")]


def directories_in(page):
    return [prefix.text for prefix in page.iterfind("CommonPrefixes/Prefix")]


def listing_pages(api, prefix, **parameters):
    while True:
        page = listing(api, prefix, **parameters)
        yield page
        if page.findtext("IsTruncated") == "false":
            return
        parameters["marker"] = page.findtext("NextMarker")


def listing_order(name):
    """Sorts names as listings do: a name with no period comes just before that name with one."""
    return (name if "." in name else name + ".").encode(), "." in name


class RawConnection:
    """A socket to the server of an Api, for what an HTTP library would not send."""

    def __init__(self, api):
        address = urllib.parse.urlsplit(api.url)
        self.access_key = api.access_key
        self.socket = socket.create_connection((address.hostname, address.port), timeout=60)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.input = self.socket.makefile("rb")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.input.close()
        self.socket.close()

    def head(self, method, target, *headers, version="1.1"):
        """The bytes of a request line and its headers, with the access key."""
        lines = [f"{method} {target} HTTP/{version}", "Host: sheaf", *headers]
        return "\r\n".join([*lines, f"X-v3io-session-key: {self.access_key}", "", ""]).encode()

    def function(self, name, target, **members):
        """The bytes of a whole function call."""
        body = json.dumps(members).encode()
        headers = f"X-v3io-function: {name}", f"Content-Length: {len(body)}"
        return self.head("POST", target, *headers) + body

    def send(self, *pieces):
        self.socket.sendall(b"".join(pieces))

    def reply(self, with_body=True):
        status_line = self.input.readline()
        assert re.match(rb"HTTP/1\.[01] \d{3} ", status_line), status_line
        headers = http.client.parse_headers(self.input)
        body = self.input.read(int(headers.get("Content-Length", 0))) if with_body else b""
        return Reply(int(status_line.split()[1]), headers, body)

    def is_closed_by_server(self):
        """Waits for the next byte, or for the end."""
        try:
            return self.input.read(1) == b""
        except ConnectionResetError:
            return True
