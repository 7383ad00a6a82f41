"""What the load generators send, whatever the protocol. load/plan.h reads what this writes."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from bench.lab import BUILD

SOCKET_LOAD = BUILD / "socket_load"
CONNECTIONS = 50
# A new connection is slow at first, above all PostgreSQL's, which is a new process.
WARM_UP_SECONDS = 0.5

# Each placeholder is as wide as what replaces it, so the lengths inside a request stay right.
KEY = "{12-digit-k}"  # The operation's key, the same in all its steps.
GROUP, ROW = "{group8}", "{r}"  # That key's two parts, if keys are in groups.
ANY_KEY = "{any-key-12}"  # Another key at each place, uniformly random.
SERIAL = "{serial--12}"  # A number that is never used twice.
SIGNATURE = "{signature}".ljust(64, "-")  # Of an HTTP request, once its body is filled in.

_seeds = itertools.count(1)


@dataclass(frozen=True)
class Keys:
    count: int
    per_group: int = 0  # At most 1,000. With 0, each key is a group of its own.
    is_zipfian: bool = False

    def name(self, index: int) -> str:
        """As the load generators spell it."""
        if not self.per_group:
            return f"{index:012d}"
        return f"{index // self.per_group:08d}.{index % self.per_group:03d}"

    def names(self) -> list[str]:
        return [self.name(index) for index in range(self.count)]

    def range_starts(self, rows: int) -> "Keys":
        """Those from which a range of that many rows stays in its group."""
        per_group = self.per_group - rows + 1
        return Keys(self.count // self.per_group * per_group, per_group, self.is_zipfian)


class Signing(NamedTuple):
    """As load/signature.h describes it."""

    key: bytes = b""
    canonical_request: bytes = b""
    string_to_sign: bytes = b""


@dataclass(frozen=True)
class Step:
    """One round trip. A right reply tells of no failure, holds `mark`, and has `least_bytes`."""

    request: bytes
    mark: bytes = b""
    least_bytes: int = 0
    replies: int = 1  # More for a pipeline.
    signing: Signing = Signing()


# Operations with their weights. An operation is steps that are sent in turn and timed together.
Mix = list[tuple[float, Sequence[Step]]]


def any_of(steps: Iterable[Step], weight: float = 1, first: Sequence[Step] = ()) -> Mix:
    """Operations that share `weight` equally: each is `first`, and then one of `steps`."""
    choices = list(steps)
    return [(weight / len(choices), [*first, step]) for step in choices]


def write_plan(
    folder: Path,
    mix: Mix,
    keys: Keys,
    seconds: int,
    greeting: Sequence[Step] = (),
    connections: int = CONNECTIONS,
) -> Path:
    def sized(*texts: bytes) -> bytes:
        return b" ".join(b"%d %b" % (len(text), text) for text in texts)

    def encoded(steps: Sequence[Step]) -> bytes:
        return b"%d\n" % len(steps) + b"".join(
            b"%d %d %b\n" % (it.replies, it.least_bytes, sized(it.mark, it.request, *it.signing))
            for it in steps
        )

    head = f"{connections} {WARM_UP_SECONDS} {seconds} {next(_seeds)}\n"
    head += f"{keys.count} {keys.per_group} {keys.is_zipfian:d}\n"
    operations = b"".join(b"%g %b" % (weight, encoded(steps)) for weight, steps in mix)
    file = folder / "plan"
    file.write_bytes(b"%b%b%d\n%b" % (head.encode(), encoded(greeting), len(mix), operations))
    return file
