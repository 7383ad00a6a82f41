"""The published Frames client, on both transports."""

import pytest
import v3io_frames
from frames_harness import Table


@pytest.fixture(scope="module")
def endpoint(shared_server):
    return shared_server.url


@pytest.fixture(params=["grpc", "http"])
def transport(request):
    return request.param


@pytest.fixture
def connect(shared_server, transport, access_key):
    def connect(server=shared_server, **options):
        defaults = {"container": "bigdata"} | ({} if "user" in options else {"token": access_key})
        return v3io_frames.Client(server.frames[transport], **defaults | options)

    return connect


@pytest.fixture
def t(connect, table_name):
    return Table(connect(), table_name)
