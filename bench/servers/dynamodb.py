"""DynamoDB's protocol, and Dynoxide, which serves it from SQLite."""

import hmac
import http.client
import json
import shutil
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from bench.figures import Load, require
from bench.lab import BUILD, Lab
from bench.processes import HOST, PATIENCE_SECONDS, Process, apply_load, free_port, run
from bench.report import say
from bench.workload import SIGNATURE, SOCKET_LOAD, Keys, Mix, Signing, Step, write_plan

REGION, KEY_ID = "us-east-1", "sheaf"
DYNOXIDE_VERSION = "3.2.0"


@dataclass(frozen=True)
class Endpoint:
    port: int
    secret: str

    def _headers(self, operation: str) -> dict[str, str]:
        """Those that an SDK signs, in their canonical order."""
        return {
            "Content-Type": "application/x-amz-json-1.0",
            "Host": f"{HOST}:{self.port}",
            "X-Amz-Date": time.strftime("%Y%m%dT%H%M%SZ", time.gmtime()),
            "X-Amz-Target": f"DynamoDB_20120810.{operation}",
        }

    def call(self, operation: str, **members: object) -> Any:
        body = json.dumps(members)
        request = AWSRequest("POST", f"http://{HOST}:{self.port}/", self._headers(operation), body)
        SigV4Auth(Credentials(KEY_ID, self.secret), "dynamodb", REGION).add_auth(request)
        with closing(http.client.HTTPConnection(HOST, self.port, PATIENCE_SECONDS)) as connection:
            connection.request("POST", "/", body, dict(request.headers))
            response = connection.getresponse()
            reply = response.read()
        require(response.status == 200, f"{operation}: {reply[:300]!r}")
        return json.loads(reply)

    def scan(self, **members: object) -> Iterator[Any]:
        while True:
            page = self.call("Scan", **members)
            yield from page["Items"]
            if "LastEvaluatedKey" not in page:
                return
            members["ExclusiveStartKey"] = page["LastEvaluatedKey"]

    def step(self, operation: str, mark: str = "", **members: object) -> Step:
        """The load generator signs it anew for each key, for the next 15 minutes."""
        body, headers = json.dumps(members, separators=(",", ":")), self._headers(operation)
        date, names = headers["X-Amz-Date"], ";".join(headers).lower()
        scope = f"{date[:8]}/{REGION}/dynamodb/aws4_request"
        key = f"AWS4{self.secret}".encode()
        for part in scope.split("/"):
            key = hmac.digest(key, part.encode(), "sha256")
        canonical = "".join(f"{name.lower()}:{value}\n" for name, value in headers.items())
        signing = Signing(
            key,
            f"POST\n/\n\n{canonical}\n{names}\n".encode(),
            f"AWS4-HMAC-SHA256\n{date}\n{scope}\n".encode(),
        )
        headers["Authorization"] = (
            f"AWS4-HMAC-SHA256 Credential={KEY_ID}/{scope}, SignedHeaders={names}, "
            f"Signature={SIGNATURE}"
        )
        headers["Content-Length"] = str(len(body))
        head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        return Step(f"POST / HTTP/1.1\r\n{head}\r\n{body}".encode(), mark.encode(), signing=signing)


def _dynoxide_program() -> Path:
    """Built on first use, with its makers' settings."""
    prefix = BUILD / "dynoxide"
    if not (prefix / "bin" / "dynoxide").exists():
        require(shutil.which("cargo"), "Dynoxide is missing. Install Rust, or pass --alone")
        say(f"building the crate dynoxide-rs {DYNOXIDE_VERSION} into {prefix}")
        command = ["cargo", "install", "--locked", "--root", prefix, "--no-default-features"]
        command += ["--features", "native-sqlite,http-server,cli"]
        run([*command, "--version", DYNOXIDE_VERSION, "dynoxide-rs"])
    return prefix / "bin" / "dynoxide"


class Dynoxide:
    """On a file, whose log SQLite syncs at each commit. It does not verify signatures."""

    name = f"Dynoxide {DYNOXIDE_VERSION}"

    def __init__(self, lab: Lab) -> None:
        self._folder, self._seconds = lab.new_folder(), lab.settings.seconds
        self.endpoint = Endpoint(free_port(), "unchecked")
        command = [_dynoxide_program(), "serve", "--host", HOST, "--port", self.endpoint.port]
        command += ["--db-path", self._folder / "data.db"]
        self.process = Process(lab.settings.server_core, command, self._folder / "log")
        lab.callback(self.process.stop)
        self.process.wait_for_message("listening on")

    def drive(self, mix: Mix, keys: Keys) -> Load:
        plan = write_plan(self._folder, mix, keys, self._seconds)
        return apply_load(self.process, [SOCKET_LOAD, "http", self.endpoint.port, plan])
