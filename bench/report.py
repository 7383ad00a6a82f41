"""The results, as Markdown tables."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass

from bench.figures import Load, Target, Traffic, speed_ratio, summarize

TARGETS = ("Work", "Sheaf", "Compared with", "Result", "Target", "Met")
LOADS = (
    *("Work", "Server", "Requests/s", "Slowest and fastest run", "p50", "p99"),
    *("Server CPU a request", "Peak memory", "Load generator's core", "Errors"),
)


def say(progress: str) -> None:
    print(f"bench: {progress}", file=sys.stderr, flush=True)


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{number(seconds)} s"
    return f"{number(seconds * 1e3)} ms" if seconds >= 1e-3 else f"{number(seconds * 1e6)} µs"


def megabytes(size: float) -> str:
    return f"{number(size / 1e6)} MB"


@dataclass(frozen=True)
class Ratio:
    work: str
    baseline: str
    figure: float
    target: Target
    is_met: bool


class Report:
    def __init__(self) -> None:
        self.ratios: list[Ratio] = []
        self._tables: dict[tuple[str, ...], list[Sequence[str]]] = {TARGETS: []}

    def add_row(self, header: tuple[str, ...], *cells: str) -> None:
        rows = self._tables.setdefault(header, [])
        if cells not in rows:
            rows.append(cells)
            say(" | ".join(cells))

    def add_target(
        self,
        work: str,
        sheaf: str,
        baseline: str,
        figure: float,
        target: Target,
        errors: int = 0,
        caveat: str = "",
    ) -> None:
        result = f"{number(figure)} {target.unit}" + (f" ({caveat})" if caveat else "")
        verdict = target.verdict(figure, errors)
        self.add_row(TARGETS, work, sheaf, baseline, result, str(target), verdict)
        if target.unit == "x":
            is_met = target.is_met(figure) and not errors
            self.ratios.append(Ratio(work, baseline.partition(": ")[0], figure, target, is_met))

    def add_delay(
        self, work: str, during: Traffic, baseline: str, without: Traffic, remark: str = ""
    ) -> None:
        """Other work on the server's core may make a request's p99 three times as long."""
        self.add_target(
            work,
            duration(during.p99) + remark,
            f"{baseline}: {duration(without.p99)}",
            during.p99 / without.p99,
            Target("at most", 3),
            during.errors + without.errors,
        )

    def add_failure(self, suite: str) -> None:
        self.add_row(TARGETS, f"Suite `{suite}`", "", "", "failed", "", "**no**")

    def add_loads(
        self, work: str, ours: list[Load], peers: dict[str, list[Load]], target: Target
    ) -> None:
        """Judges Sheaf against the fastest of the peers, if there are any."""
        sheaf = self.add_load(work, "Sheaf", ours)
        theirs = {name: self.add_load(work, name, runs) for name, runs in peers.items()}
        if not theirs:
            return
        peer_name, peer = max(theirs.items(), key=lambda named: named[1].traffic.rate)
        ratio, caveat = speed_ratio(sheaf, peer)
        self.add_target(
            work,
            f"{number(sheaf.traffic.rate)}/s",
            f"{peer_name}: {number(peer.traffic.rate)}/s",
            ratio,
            target,
            sum(load.traffic.errors for load in (sheaf, *theirs.values())),
            caveat,
        )

    def add_load(self, work: str, server: str, runs: list[Load]) -> Load:
        load = summarize(runs)
        rates = [run.traffic.rate for run in runs]
        self.add_row(
            LOADS,
            work,
            server,
            number(load.traffic.rate),
            f"{number(min(rates))} to {number(max(rates))}",
            duration(load.traffic.p50),
            duration(load.traffic.p99),
            duration(load.cpu_per_request),
            megabytes(load.peak_bytes),
            f"{load.generator_busy:.0%}",
            f"{load.traffic.errors:,}",
        )
        return load

    def markdown(self) -> str:
        return "\n\n".join(
            "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))
            for header, rows in self._tables.items()
        )
