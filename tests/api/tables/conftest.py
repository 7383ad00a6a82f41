"""The published clients, for the tests that cross tools."""

from contextlib import closing

import pytest
import v3io.dataplane
import v3io_frames


@pytest.fixture(scope="session")
def frames(shared_server, access_key):
    return v3io_frames.Client(shared_server.frames["grpc"], container="bigdata", token=access_key)


@pytest.fixture(scope="session")
def sdk(endpoint, access_key):
    with closing(v3io.dataplane.Client(endpoint=endpoint, access_key=access_key)) as client:
        yield client
