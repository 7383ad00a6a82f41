"""Runs `sheaf check`, and takes backups apart so that a test can see or damage a store's rows."""

import ctypes
import hashlib
import io
import struct
import subprocess

from harness import SHEAF

FIRST_LINE = b"sheaf backup 1\n"

_xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits_withSeed
_xxh3.argtypes = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64]
_xxh3.restype = ctypes.c_uint64


_zstd = ctypes.CDLL("libzstd.so.1")
for _function in (_zstd.ZSTD_compress, _zstd.ZSTD_decompress):
    _function.argtypes = [ctypes.c_char_p, ctypes.c_size_t] * 2
    _function.restype = ctypes.c_size_t

# A compressed backup adds this to its format mark.
COMPRESSED = 100
FRAME_BYTES, FRAME_ROWS = 4 << 20, 4000


def compress(data):
    out = ctypes.create_string_buffer(len(data) * 2 + 100)
    size = _zstd.ZSTD_compress(out, len(out), data, len(data), 1)
    return out.raw[:size]


def decompress(data):
    out = ctypes.create_string_buffer(FRAME_BYTES)
    size = _zstd.ZSTD_decompress(out, len(out), data, len(data))
    assert size <= FRAME_BYTES
    return ctypes.string_at(out, size)


def xxh3(data, seed=0):
    return _xxh3(data, len(data), seed)


def run(*words, stdin=None):
    """The exit status, the output and the error text of a command that needs no server."""
    done = subprocess.run([SHEAF, *words], input=stdin, capture_output=True, timeout=120)
    return done.returncode, done.stdout.decode(), done.stderr.decode()


def assert_whole(server):
    status, output, errors = run("check", *server.location)
    assert (status, errors) == (0, "") and " is whole: " in output, output + errors
    return output


def fingerprint(folder):
    """The mode of everything below the folder, and each file's hash."""
    return {
        path: (path.stat().st_mode, path.is_file() and hashlib.sha256(path.read_bytes()).digest())
        for path in folder.rglob("*")
    }


def flip(path, offset):
    with path.open("r+b") as file:
        file.seek(offset)
        [byte] = file.read(1)
        file.seek(offset)
        file.write(bytes([byte ^ 0x10]))


def _read_sized(stream):
    size = shift = 0
    while (byte := stream.read(1)[0]) > 127:
        size, shift = size | (byte & 127) << shift, shift + 7
    return stream.read(size | byte << shift)


def _sized(data):
    size, varint = len(data), b""
    while size > 127:
        size, varint = size >> 7, varint + bytes([size & 127 | 128])
    return varint + bytes([size]) + data


def sealed(frames):
    """The backup that has these frames."""
    out, checksum = [FIRST_LINE], 0
    for frame in frames:
        checksum = xxh3(frame, checksum)
        out += struct.pack("<IQ", len(frame), checksum), frame
    return b"".join(out)


class Rows(dict):
    """A backup's rows, as docs/internals/storage-format.md describes them."""

    def __init__(self, backup):
        frames, at = [], len(FIRST_LINE)
        while at < len(backup):
            end = at + 12 + struct.unpack_from("<I", backup, at)[0]
            frames.append(backup[at + 12 : end])
            at = end
        self.header = frames[0]
        for frame in frames[1:-1]:
            content = decompress(frame[1:]) if self.is_compressed else frame[1:]
            stream = io.BytesIO(content)
            while stream.tell() < len(content):
                key = _read_sized(stream)
                self[key] = _read_sized(stream)

    @property
    def is_compressed(self):
        return self.header[1] > COMPRESSED

    @property
    def format(self):
        return self.header[1] % COMPRESSED

    def keys_in(self, space, part=b""):
        """Those that hold `part` after their header."""
        return [key for key in sorted(self) if key[0] == space and part in key[10:]]

    def backup(self):
        ranks = {3: 4, 4: 3} if self.is_compressed else {}
        contents, size = [[]], 0
        for key in sorted(self, key=lambda key: (ranks.get(key[0], key[0]), key)):
            if size > 1 << 20 or len(contents[-1]) == FRAME_ROWS:
                contents, size = [*contents, []], 0
            contents[-1].append(_sized(key) + _sized(self[key]))
            size += len(contents[-1][-1])
        pack = compress if self.is_compressed else bytes
        return sealed([self.header, *(b"r" + pack(b"".join(it)) for it in contents), b"e"])
