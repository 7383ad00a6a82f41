"""The results, as Markdown tables."""

import sys
from collections.abc import Sequence

from bench.figures import Load, Target, speed_ratio, summarize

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


class Report:
    def __init__(self) -> None:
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

    def add_failure(self, suite: str) -> None:
        self.add_row(TARGETS, f"Suite `{suite}`", "", "", "failed", "", "**no**")

    def add_loads(
        self, work: str, ours: list[Load], peer_name: str, theirs: list[Load], target: Target
    ) -> None:
        sheaf = self._add_load(work, "Sheaf", ours)
        peer = self._add_load(work, peer_name, theirs)
        ratio, caveat = speed_ratio(sheaf, peer)
        self.add_target(
            work,
            f"{number(sheaf.traffic.rate)}/s",
            f"{peer_name}: {number(peer.traffic.rate)}/s",
            ratio,
            target,
            sheaf.traffic.errors + peer.traffic.errors,
            caveat,
        )

    def _add_load(self, work: str, server: str, runs: list[Load]) -> Load:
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
