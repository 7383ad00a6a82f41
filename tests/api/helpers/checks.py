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
            stream = io.BytesIO(frame[1:])
            while stream.tell() < len(frame) - 1:
                key = _read_sized(stream)
                self[key] = _read_sized(stream)

    def keys_in(self, space, part=b""):
        """Those that hold `part` after their header."""
        return [key for key in sorted(self) if key[0] == space and part in key[10:]]

    def backup(self):
        frames = [self.header, b"r"]
        for key, value in sorted(self.items()):
            if len(frames[-1]) > 1 << 20:
                frames.append(b"r")
            frames[-1] += _sized(key) + _sized(value)
        out, checksum = FIRST_LINE, 0
        for frame in [*frames, b"e"]:
            checksum = xxh3(frame, checksum)
            out += struct.pack("<IQ", len(frame), checksum) + frame
        return out
