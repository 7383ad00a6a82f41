"""What a suite works with."""

import os
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, cast

from bench.report import Report

T = TypeVar("T")

BUILD = Path(os.environ.get("SHEAF_BUILD", Path(__file__).resolve().parents[1] / "build")).resolve()

Cores = tuple[int, ...]


@dataclass(frozen=True)
class Settings:
    seconds: int
    rounds: int
    scale: float
    folder: Path
    valkey: Path | None
    cores: tuple[int, int]
    is_alone: bool = False
    profile: Path | None = None

    @property
    def server_core(self) -> Cores:
        return self.cores[:1]

    @property
    def client_core(self) -> Cores:
        return self.cores[1:]

    def scaled(self, count: int) -> int:
        return max(round(count * self.scale), 1)


class Lab(ExitStack):
    """Owns the servers and files of suites that share data. Leaving it removes them all."""

    def __init__(self, settings: Settings, report: Report) -> None:
        super().__init__()
        self.settings = settings
        self.report = report
        self._shared: dict[object, object] = {}

    def new_folder(self) -> Path:
        folder = tempfile.TemporaryDirectory(prefix="sheaf-bench-", dir=self.settings.folder)
        return Path(self.enter_context(folder))

    def inner(self) -> "Lab":
        """A lab that can be closed earlier than this one."""
        return self.enter_context(Lab(self.settings, self.report))

    def shared(self, make: Callable[..., T], *arguments: Any) -> T:
        """`make(self, *arguments)`, called only the first time."""
        key = (make, arguments)
        if key not in self._shared:
            self._shared[key] = make(self, *arguments)
        return cast(T, self._shared[key])
