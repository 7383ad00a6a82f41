"""Fixtures that give each test a server of its own. pytest loads them once sheafdb is installed."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import pytest

from ._blocking import Client
from ._client import AsyncClient
from .testing import Server


@pytest.fixture
def sheaf_server() -> Iterator[Server]:
    """A Sheaf server with an empty store, which is deleted after the test."""
    with Server() as server:
        yield server


@pytest.fixture
def sheaf_client(sheaf_server: Server) -> Client:
    """A sheafdb.Client of `sheaf_server`."""
    return sheaf_server.client()


@pytest.fixture
def sheaf_async_client(sheaf_server: Server) -> AsyncClient:
    """A sheafdb.AsyncClient of `sheaf_server`."""
    return sheaf_server.async_client()


@pytest.fixture
def sheaf_dynamodb(sheaf_server: Server) -> Any:
    """boto3's DynamoDB client of `sheaf_server`."""
    return sheaf_server.boto3_client()


@pytest.fixture
def sheaf_dynamodb_resource(sheaf_server: Server) -> Any:
    """boto3's DynamoDB resource of `sheaf_server`."""
    return sheaf_server.boto3_resource()


@pytest.fixture
def sheaf_environment(sheaf_server: Server, monkeypatch: pytest.MonkeyPatch) -> None:
    """Leads the clients that the code under test makes by itself to `sheaf_server`."""
    for name, value in sheaf_server.environment().items():
        monkeypatch.setenv(name, value)
