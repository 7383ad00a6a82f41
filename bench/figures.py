"""From the load generators' output to medians, ratios and verdicts. Times are in seconds."""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Literal, TypeVar

T = TypeVar("T")

# A load generator that uses more of its core than this may be what limits the rate.
SATURATED = 0.9


class BenchError(Exception):
    """A suite cannot give a figure that deserves trust."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise BenchError(message)


@dataclass(frozen=True)
class Traffic:
    """What a load generator saw in one run."""

    requests: int
    rate: float
    p50: float
    p99: float
    errors: int
    slowest_second: int = 0  # The fewest requests that one second answered.


@dataclass(frozen=True)
class Load:
    """A server under load: one run, or the summary of several."""

    traffic: Traffic
    cpu_per_request: float
    peak_bytes: int
    generator_busy: float  # The share of its core.


def summarize(runs: Sequence[Load]) -> Load:
    """Medians, except that counts add up and memory is the highest seen."""
    return Load(
        Traffic(
            sum(run.traffic.requests for run in runs),
            median(run.traffic.rate for run in runs),
            median(run.traffic.p50 for run in runs),
            median(run.traffic.p99 for run in runs),
            sum(run.traffic.errors for run in runs),
            min(run.traffic.slowest_second for run in runs),
        ),
        median(run.cpu_per_request for run in runs),
        max(run.peak_bytes for run in runs),
        median(run.generator_busy for run in runs),
    )


def speed_ratio(sheaf: Load, peer: Load) -> tuple[float, str]:
    """How many times as fast Sheaf is, and any caveat.

    A peer that its load generator held back could go faster, so Sheaf then gets the lower of the
    ratios by rate and by server CPU a request.
    """
    by_rate = sheaf.traffic.rate / peer.traffic.rate
    by_cpu = peer.cpu_per_request / sheaf.cpu_per_request
    both = f"{by_rate:.2f} x by rate, {by_cpu:.2f} x by server CPU"
    if peer.generator_busy > SATURATED:
        return min(by_rate, by_cpu), f"the peer's load generator was saturated: {both}"
    if sheaf.generator_busy > SATURATED:
        return by_rate, f"the load generator was saturated: {both}"
    return by_rate, ""


@dataclass(frozen=True)
class Target:
    relation: Literal["at least", "at most", "under"]
    bound: float
    unit: str = "x"

    def is_met(self, figure: float) -> bool:
        compare = {"at least": operator.ge, "at most": operator.le, "under": operator.lt}
        return bool(compare[self.relation](figure, self.bound))

    def verdict(self, figure: float, errors: int = 0) -> str:
        """An error on either side voids the figure."""
        if errors:
            return f"**no**: {errors:,} errors"
        return "yes" if self.is_met(figure) else "**no**"

    def __str__(self) -> str:
        return f"{self.relation} {self.bound:g} {self.unit}"


def alternate(rounds: int, *sides: Callable[[], T]) -> list[list[T]]:
    """Each side's results. They take turns, and the order is reversed after each round."""
    results: list[list[T]] = [[] for _ in sides]
    turns = list(zip(sides, results, strict=True))
    for _ in range(rounds):
        for side, its_results in turns:
            its_results.append(side())
        turns.reverse()
    return results


def is_plausible_coverage(changed: int, sampled: int, writes: int, keys: int) -> bool:
    """Whether `writes` to uniformly random keys would change that many of a sample of the keys."""
    chance = 1 - (1 - 1 / keys) ** writes
    deviation = math.sqrt(sampled * chance * (1 - chance))
    return abs(changed - sampled * chance) <= 5 * deviation + 2
