"""A throwaway server for tests. docs/guides/testing.md is the manual."""

from __future__ import annotations

import contextlib
import importlib
import importlib.util
import os
import re
import secrets
import select
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from ._blocking import Client
from ._client import AsyncClient

__all__ = ["Server"]

_START_SECONDS = 60
_REGION = "us-east-1"
# It is the same for all of a process's servers, since boto3's default session keeps its first.
_ACCESS_KEY = f"test-{secrets.token_hex(16)}"
# Its input ends when this process does, however that comes about.
_CLEAN_UP_WHEN_ORPHANED = 'read _; kill -KILL "$0"; sleep 1; rm -rf "$1"'


def _find_program() -> str:
    if given := os.environ.get("SHEAF_PROGRAM"):
        return given
    if importlib.util.find_spec("sheaf_server"):
        return str(importlib.import_module("sheaf_server").PROGRAM)
    if on_path := shutil.which("sheaf"):
        return on_path
    raise FileNotFoundError(
        "there is no `sheaf` command to start; install the wheel that `./dev package server` "
        "builds, or set SHEAF_PROGRAM to the command's path"
    )


class Server:
    """A running `sheaf serve` with an empty store, on free loopback ports.

    `flags` go to the command. With `open`, it takes any credentials, and otherwise only
    `access_key`. `close`, or the end of a `with` block, stops it and deletes the store.
    """

    def __init__(self, *flags: str, open: bool = False) -> None:
        self.access_key = _ACCESS_KEY
        with contextlib.ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="sheaf-")))
            self._log = folder / "log"
            process = self._start(stack, folder, flags, open)
            announcement = self._await_announcement(process)
            self._stack = stack.pop_all()
        #: For the web API, the DynamoDB API and the console.
        self.url: str = re.findall(r"https?://\S+", announcement)[0]
        #: The address of Frames, by transport: "grpc" and "http".
        self.frames: dict[str, str] = {
            transport: address
            for address, transport in re.findall(r"Frames is at ((\w+?)s?:\S+)", announcement)
        }

    def _start(
        self, stack: contextlib.ExitStack, folder: Path, flags: tuple[str, ...], is_open: bool
    ) -> subprocess.Popen[bytes]:
        # SHEAF_ENGINE, for one, would lead it to a real store.
        variables = {name: it for name, it in os.environ.items() if not name.startswith("SHEAF_")}
        if not is_open:
            variables["SHEAF_ACCESS_KEY"] = self.access_key
        own_flags = ["--data", str(folder / "data"), "--listen", "127.0.0.1:0"]
        with self._log.open("wb") as log:
            server = subprocess.Popen(
                [_find_program(), "serve", *own_flags, *flags],
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
            )
        stack.callback(stack.enter_context(server).kill)
        watcher = subprocess.Popen(
            ["/bin/sh", "-c", _CLEAN_UP_WHEN_ORPHANED, str(server.pid), folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        stack.callback(stack.enter_context(watcher).kill)
        return server

    def _await_announcement(self, process: subprocess.Popen[bytes]) -> str:
        assert process.stdout is not None
        # The lines come in one write, once every port listens.
        has_spoken = select.select([process.stdout], [], [], _START_SECONDS)[0]
        announcement = os.read(process.stdout.fileno(), 65536).decode() if has_spoken else ""
        if " is serving " not in announcement:
            raise RuntimeError(f"`sheaf serve` did not start: {self.log() or announcement}")
        return announcement

    def __enter__(self) -> Server:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._stack.close()

    def log(self) -> str:
        """What the server has logged so far."""
        return self._log.read_text(errors="replace")

    def client(self, **options: Any) -> Client:
        """A new client, which closes with the server."""
        return self._stack.enter_context(Client(self.url, self.access_key, **options))

    def async_client(self, **options: Any) -> AsyncClient:
        """The same for asyncio. It needs no event loop until it is used."""
        client = AsyncClient(self.url, self.access_key, **options)
        self._stack.callback(client._transport.close)
        return client

    def boto3_client(self, service: str = "dynamodb") -> Any:
        """A client of "dynamodb" or "dynamodbstreams", which uses no AWS account or address."""
        client = self._connect_boto3("client", service)
        self._stack.callback(client.close)
        return client

    def boto3_resource(self) -> Any:
        resource = self._connect_boto3("resource", "dynamodb")
        self._stack.callback(resource.meta.client.close)
        return resource

    def _connect_boto3(self, kind: str, service: str) -> Any:
        import boto3
        from botocore.config import Config

        return getattr(boto3.Session(), kind)(
            service,
            endpoint_url=self.url,
            region_name=_REGION,
            aws_access_key_id="sheaf",
            aws_secret_access_key=self.access_key,
            # The mode "auto", if it is configured, would ask EC2's metadata service for its region.
            config=Config(defaults_mode="legacy", proxies={}),
        )

    def environment(self) -> dict[str, str]:
        """The variables that lead `sheaf`, sheafdb, the V3IO SDK and AWS's clients here."""
        return {
            "V3IO_API": self.url,
            "V3IO_ACCESS_KEY": self.access_key,
            "AWS_ENDPOINT_URL_DYNAMODB": self.url,
            "AWS_ENDPOINT_URL_DYNAMODB_STREAMS": self.url,
            "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS": "false",
            "AWS_ACCESS_KEY_ID": "sheaf",
            "AWS_SECRET_ACCESS_KEY": self.access_key,
            "AWS_SESSION_TOKEN": "",
            "AWS_REGION": _REGION,
            "AWS_DEFAULT_REGION": _REGION,
            "AWS_EC2_METADATA_DISABLED": "true",
        }
