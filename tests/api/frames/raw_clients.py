"""Frames clients that send the bytes they are given, and frames to give them."""

import json
import struct
from urllib.parse import urlsplit

import grpc
from harness import Api
from v3io_frames import frames_pb2 as pb

MESSAGE_LIMIT = 128 * 2**20


class Refused(Exception):
    pass


def block(message):
    return struct.pack("<q", len(message)) + message


def field(number, body):
    """A length-delimited protobuf field."""
    length, size = b"", len(body)
    while size >= 0x80:
        length, size = length + bytes([size & 0x7F | 0x80]), size >> 7
    return bytes([number << 3 | 2]) + length + bytes([size]) + body


class Http:
    def __init__(self, server, key):
        self.api = Api(server.frames["http"], None)
        self.session = {"container": "bigdata", "token": key}

    def write(self, table, frames, **members):
        request = pb.InitialWriteRequest(session=self.session, backend="kv", table=table, **members)

        def blocks():
            yield block(request.SerializeToString())
            yield from map(block, frames)

        reply = self.api.request("POST", "/write", blocks())
        if reply.status != 200:
            raise Refused(reply.body.decode())
        return reply.json["num_frames"], reply.json["num_rows"]

    def read(self, table, headers=None, **members):
        request = {"session": self.session, "backend": "kv", "table": table, **members}
        reply = self.api.request("POST", "/read", json.dumps(request), headers)
        assert reply.status == 200
        frames, body = [], reply.body
        while body:
            end = 8 + struct.unpack_from("<q", body)[0]
            frames.append(pb.Frame.FromString(body[8:end]))
            body = body[end:]
        if frames and frames[-1].error:
            raise Refused(frames[-1].error)
        return frames

    def close(self):
        self.api.close()


class Grpc:
    def __init__(self, server, key):
        options = [("grpc.max_receive_message_length", MESSAGE_LIMIT)]
        self.channel = grpc.insecure_channel(urlsplit(server.frames["grpc"]).netloc, options)
        self.session = {"container": "bigdata", "token": key}

    def write(self, table, frames, **members):
        request = pb.InitialWriteRequest(session=self.session, backend="kv", table=table, **members)

        def messages():
            yield field(1, request.SerializeToString())
            yield from (field(2, frame) for frame in frames)

        try:
            reply = self.channel.stream_unary("/pb.Frames/Write")(messages())
        except grpc.RpcError as error:
            assert error.code() != grpc.StatusCode.UNAVAILABLE
            raise Refused(error.details()) from error
        counts = pb.WriteRespose.FromString(reply)
        return counts.frames, counts.rows

    def close(self):
        self.channel.close()


def ints(name, *values):
    return pb.Column(name=name, dtype=pb.INTEGER, ints=values)


def label(name, size, *values):
    return pb.Column(name=name, dtype=pb.INTEGER, kind=pb.Column.LABEL, size=size, ints=values)


def frame(*columns, **members):
    return pb.Frame(columns=columns, **members).SerializeToString()


def cells(frames, name):
    columns = [column for frame in frames for column in frame.columns if column.name == name]
    return sorted(value for column in columns for value in column.ints)
