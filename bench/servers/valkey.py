"""A Valkey server that fsyncs before it replies."""

import secrets
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

import valkey

from bench.figures import Load, require
from bench.lab import BUILD, Lab, Settings
from bench.processes import HOST, Process, apply_load, free_port, run, wait_until
from bench.report import say
from bench.workload import SOCKET_LOAD, Keys, Mix, Step, write_plan

PACKAGE = "valkey-server>=9.1"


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


def pipeline(commands: Sequence[str], mark: str = "") -> Step:
    """Takes commands whose words hold no spaces."""
    request = "".join(
        f"*{len(words)}\r\n" + "".join(f"${len(word)}\r\n{word}\r\n" for word in words)
        for words in map(str.split, commands)
    )
    return Step(request.encode(), mark.encode(), replies=len(commands))


class Valkey:
    def __init__(self, lab: Lab) -> None:
        self._programs = programs(lab.settings)
        folder, port, password = lab.new_folder(), free_port(), secrets.token_hex(18)
        self._folder, self._port, self._seconds = folder, port, lab.settings.seconds
        self._login = pipeline([f"AUTH {password}"])
        self.url = f"redis://:{password}@{HOST}:{port}"
        self.feast_address = f"{HOST}:{port},password={password}"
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
            # A hash of 50 features is read sooner from a table than from a packed list.
            "hash-max-listpack-entries": 16,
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

    def turn_on_rewrites(self) -> None:
        """Rewrites the log now, and then whenever it has doubled, as Valkey does by default."""
        self.client.bgrewriteaof()
        wait_until(lambda: not self.client.info()["aof_rewrite_in_progress"], "the log's rewrite")
        self.client.config_set("auto-aof-rewrite-percentage", 100)

    def drive(self, mix: Mix, keys: Keys, seconds: int = 0) -> Load:
        plan = write_plan(self._folder, mix, keys, seconds or self._seconds, [self._login])
        return apply_load(self.process, [SOCKET_LOAD, "resp", self._port, plan])
