"""Column blocks, written and read as docs/reference/columns.md says.

A field is the web API's. A cell is None, or the number, bytes or list that the block holds, with
text decoded. So a date is its days, and a decimal with a scale is its units.
"""

import io
import itertools
import json
import struct
import urllib.parse

FIXED = {"long": "q", "double": "d", "boolean": "?", "timestamp": "q", "date": "i"}
ELEMENTS = {"long[]": "q", "double[]": "d", "float[]": "f"}


def fields_of(**types):
    """A type is a name, or a decimal's scale."""
    return [
        {"name": name} | ({"type": "decimal", "scale": t} if isinstance(t, int) else {"type": t})
        for name, t in types.items()
    ]


def padded(buffer):
    return buffer + bytes(-len(buffer) % 16)


def pack(code, values):
    return struct.pack(f"<{len(values)}{code}", *values)


def buffers_of(field, cells):
    kind = field["type"]
    yield bytes(cell is None for cell in cells)
    if kind in FIXED:
        yield pack(FIXED[kind], [0 if cell is None else cell for cell in cells])
    elif "scale" in field:
        yield b"".join((cell or 0).to_bytes(16, "little", signed=True) for cell in cells)
    elif kind != "null":
        parts = [cell.encode() if isinstance(cell, str) else cell or b"" for cell in cells]
        yield pack("I", [0, *itertools.accumulate(map(len, parts))])
        yield pack(ELEMENTS.get(kind, "B"), [*itertools.chain(*parts)])


def block_of(fields, rows):
    columns = zip(fields, zip(*rows, strict=True), strict=True)
    buffers = [buffer for field, cells in columns for buffer in buffers_of(field, cells)]
    return b"".join(map(padded, [pack("I", [len(rows)]), *buffers]))


def send_body(api, table, body):
    headers = {"X-v3io-function": "WriteRows", "Content-Type": "application/vnd.sheaf.columns"}
    return api.request("POST", urllib.parse.quote(table), body, headers)


def write_blocks(api, table, fields, blocks, **members):
    """The first field is the key."""
    text = json.dumps({"Schema": {"key": fields[0]["name"], "fields": fields}} | members).encode()
    return send_body(api, table, padded(pack("I", [len(text)]) + text) + blocks)


class Buffers:
    def __init__(self, body, aligned):
        self.stream = io.BytesIO(body)
        self.aligned = aligned

    def take(self, count, code):
        layout = struct.Struct(f"<{count}{code}")
        values = layout.unpack(self.stream.read(layout.size))
        padding = -self.stream.tell() % 16 if self.aligned else 0
        assert self.stream.read(padding) == bytes(padding)
        return values

    def values(self, field, count):
        kind = field["type"]
        if kind in FIXED:
            return self.take(count, FIXED[kind])
        if kind == "null":
            return [0] * count
        if "scale" in field:
            (units,) = self.take(16 * count, "s")
            parts = [units[at : at + 16] for at in range(0, len(units), 16)]
            return [int.from_bytes(part, "little", signed=True) for part in parts]
        ends = self.take(count + 1, "I")
        whole = self.take(ends[-1], ELEMENTS.get(kind, "B"))
        parts = [list(whole[start:end]) for start, end in itertools.pairwise(ends)]
        if kind in ELEMENTS:
            return parts
        return [bytes(part) if kind == "binary" else bytes(part).decode() for part in parts]

    def cells(self, field, count):
        pairs = list(zip(self.take(count, "?"), self.values(field, count), strict=True))
        assert not any(value for is_null, value in pairs if is_null)
        return [None if is_null else value for is_null, value in pairs]


def read_columns(api, table, fields, **members):
    """The rows of every page."""
    rows, marker = [], None
    while marker != "":
        reply = api.call("Query", table, Columns=fields, Marker=marker, **members)
        assert reply.status == 200, reply.body
        buffers = Buffers(reply.body, members.get("Aligned"))
        (size,) = struct.unpack("<I", buffers.stream.read(4))
        marker = buffers.take(size, "s")[0].decode()
        while buffers.stream.tell() < len(reply.body):
            (count,) = buffers.take(1, "I")
            columns = [buffers.cells(field, count) for field in fields]
            rows += zip(*columns, strict=True) if columns else [()] * count
    return rows
