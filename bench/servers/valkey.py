"""A Valkey server that fsyncs before it replies, driven by valkey-benchmark."""

import itertools
import secrets
import shutil
from collections.abc import Iterable
from pathlib import Path

import valkey

from bench.figures import Load, Traffic, parse_valkey_benchmark, require
from bench.lab import BUILD, Lab, Settings
from bench.processes import CONNECTIONS, HOST, Process, apply_load, free_port, run
from bench.report import say

# The benchmark needs valkey-benchmark's --duration, which this version has.
PACKAGE = "valkey-server>=9.1"
# valkey-benchmark replaces this with a random number of 12 digits.
KEY = "__rand_int__"


def programs(settings: Settings) -> Path:
    """The folder of Valkey's programs, fetched on first use."""
    if settings.valkey:
        return settings.valkey
    prefix = BUILD / "valkey"
    if not (prefix / "bin" / "valkey-server").exists():
        require(
            shutil.which("micromamba"),
            "Valkey is missing. Install micromamba, which will fetch it from conda-forge, "
            "or name the folder of valkey-server 9.1 or later with --valkey",
        )
        say(f"installing {PACKAGE} from conda-forge into {prefix}")
        channel = ["--override-channels", "--channel", "conda-forge"]
        run(["micromamba", "create", "--yes", "--prefix", prefix, *channel, PACKAGE])
    return prefix / "bin"


class Valkey:
    def __init__(self, lab: Lab) -> None:
        self._programs = programs(lab.settings)
        self._seeds = itertools.count(1)
        folder, port, password = lab.new_folder(), free_port(), secrets.token_hex(18)
        self._address = ["-h", HOST, "-p", port, "-a", password]
        options = {
            "bind": HOST,
            "port": port,
            "requirepass": password,
            "dir": folder,
            "appendonly": "yes",
            "appendfsync": "always",
            # Neither snapshots nor log rewrites take any of its core.
            "save": "",
            "auto-aof-rewrite-percentage": 0,
        }
        command: list[object] = [self._programs / "valkey-server"]
        for name, value in options.items():
            command += [f"--{name}", value]
        self.process = Process(lab.settings.server_core, command, folder / "log")
        lab.callback(self.process.stop)
        self.process.wait_for_message("Ready to accept connections")
        self.client = lab.enter_context(
            valkey.Valkey(HOST, port, password=password, decode_responses=True)
        )
        self.name = f"Valkey {self.client.info('server')['valkey_version']}"

    def run_all(self, commands: Iterable[str]) -> None:
        lines = "".join(f"{command}\r\n" for command in commands)
        run([self._programs / "valkey-cli", *self._address, "--pipe"], input=lines)
        self.process.settle()

    def benchmark(self, request: str, keys: int, seconds: int) -> Load:
        """Sends `request`, each time for a random one of the first `keys` numbers."""
        words = request.split()
        command = [self._programs / "valkey-benchmark", *self._address, "-c", CONNECTIONS]
        command += ["-r", keys, "--seed", next(self._seeds), "--duration", seconds, "--csv", *words]

        def parse(output: str) -> Traffic:
            counts = self.client.info("commandstats")[f"cmdstat_{words[0].lower()}"]
            misses = self.client.info("stats")["keyspace_misses"]
            errors = counts["failed_calls"] + counts["rejected_calls"] + misses
            return parse_valkey_benchmark(output, counts["calls"], errors)

        self.client.config_resetstat()
        return apply_load(self.process, command, parse)
