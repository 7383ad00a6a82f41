"""Measures Sheaf beside its peers, and prints Markdown tables. Progress goes to standard error."""

import argparse
import os
import platform
import re
import signal
import sys
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import psutil

from bench.chart import draw
from bench.figures import BenchError
from bench.lab import Lab, Settings
from bench.processes import run
from bench.report import Report, say
from bench.servers.sheaf import SHEAF, TOOLS
from bench.suites import (
    aggregation,
    analysts,
    backups,
    basics,
    changes,
    cluster,
    cluster_reads,
    dataframes,
    declared,
    dynamodb,
    feast,
    features,
    files,
    flat_costs,
    groups,
    indexes,
    operations,
    scaling,
    scans,
    spark,
    streams,
    trino,
    undo,
    waiting,
    ycsb,
)
from bench.workload import SOCKET_LOAD

Suite = Callable[[Lab], None]


@dataclass(frozen=True)
class Series:
    """Suites that share servers and data, in an order that puts those which write last."""

    suites: list[Suite]
    uses_both_cores: bool = False


SERIES = [
    Series([basics.startup]),
    # Scans push rows out of the cache, so what is compared with Valkey does not follow them.
    Series(
        [
            *(basics.get, operations.guards, operations.connections),
            *(scans.first_scan, scans.scan, scans.get_during_scan),
        ]
    ),
    Series([basics.put, basics.counter]),
    Series([features.batch_get]),
    Series([feast.feast]),
    Series([streams.put_records]),
    Series([streams.get_records]),
    Series([scans.range_scan]),
    Series([declared.declared]),
    Series([declared.vector]),
    Series(
        [
            *(dynamodb.dynamodb_get, dynamodb.dynamodb_query, dynamodb.dynamodb_update),
            *(dynamodb.dynamodb_transact, dynamodb.dynamodb_put),
        ]
    ),
    Series([indexes.index_latest, indexes.index_growth, indexes.index_put]),
    Series([indexes.index_build, indexes.get_during_build]),
    Series([backups.backup_size, backups.backup_memory], uses_both_cores=True),
    Series([backups.get_during_backup]),
    Series([changes.feed_put]),
    Series([changes.feed_wait]),
    Series([ycsb.ycsb_c, ycsb.ycsb_b, ycsb.ycsb_a, ycsb.ycsb_f, ycsb.ycsb_e]),
    Series([ycsb.beyond_memory]),
    Series([aggregation.storey]),
    Series([scaling.scan_cores, scaling.growth, scaling.sustained]),
    Series([operations.soak]),
    Series([groups.transact, groups.hot_group]),
    Series([groups.latest, groups.disk]),
    Series([groups.drop_rename]),
    Series([undo.undrop]),
    Series([undo.copy_memory, undo.get_during_copy]),
    Series([waiting.queue, waiting.stalled_readers, waiting.large_items, waiting.shutdown]),
    Series([flat_costs.deleted_rows, flat_costs.partitions, flat_costs.space, flat_costs.removals]),
    Series(
        [analysts.import_csv, analysts.frames_write, analysts.frames_read, analysts.query],
        uses_both_cores=True,
    ),
    Series(
        [dataframes.pandas_write, dataframes.pandas_read, dataframes.parquet_export],
        uses_both_cores=True,
    ),
    Series([spark.spark_write, spark.spark_read, trino.trino], uses_both_cores=True),
    Series([files.mount], uses_both_cores=True),
    Series(
        [
            *(cluster.cluster_costs, cluster_reads.cluster_reads, cluster.cluster_get),
            *(cluster.cluster_put, cluster.cluster_transact, cluster.cluster_hot),
        ],
        uses_both_cores=True,
    ),
]


def name_of(suite: Suite) -> str:
    return suite.__name__.replace("_", "-")


def parse_arguments() -> tuple[Settings, set[Suite], Path | None]:
    suites = {name_of(suite): suite for series in SERIES for suite in series.suites}
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        description=__doc__,
        epilog="suites:\n" + "\n".join(f"  {name:19}{it.__doc__}" for name, it in suites.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help="what to measure (default: everything)")
    add("--seconds", type=int, default=5, help="length of a run under load (default: 5)")
    add("--rounds", type=int, default=3, help="runs of each side (default: 3)")
    add("--scale", type=float, default=1, help="share of the full data, such as 0.01 (default: 1)")
    add("--folder", type=Path, default="/var/tmp", help="where the data goes (default: /var/tmp)")
    add("--valkey", type=Path, help="folder of valkey-server (default: fetched into build/valkey)")
    add("--chart", type=Path, metavar="FILE", help="also draw the ratios, as SVG")
    add("--alone", action="store_true", help="leave out the peers of the suites under load")
    add("--profile", type=Path, metavar="DIR", help="record Sheaf with perf in those suites")
    given = parser.parse_args()

    if unknown := [name for name in given.suites if name not in suites]:
        parser.error(f"there is no suite named {unknown[0]!r}. Choose from {', '.join(suites)}")
    if not (given.seconds > 0 and given.rounds > 0 and given.scale > 0):
        parser.error("--seconds, --rounds and --scale must be above zero")
    if not given.folder.is_dir() or file_system(given.folder) in ("tmpfs", "ramfs"):
        parser.error(f"{given.folder} is not a folder on a disk. Name one with --folder")
    if given.valkey and not (given.valkey / "valkey-server").exists():
        parser.error(f"{given.valkey} does not hold valkey-server. Name its folder with --valkey")
    for output in (given.profile, given.chart and given.chart.parent):
        if output and not output.is_dir():
            parser.error(f"there is no folder {output}. Make it first")
    for program in (SHEAF, TOOLS, SOCKET_LOAD):
        if not program.exists():
            parser.error(f"{program} is missing. ./dev bench builds it")
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        parser.error("the benchmark needs two cores: one for the server and one for the load")

    folder, two_cores = given.folder.resolve(), (cores[0], cores[1])
    settings = Settings(
        given.seconds,
        given.rounds,
        given.scale,
        folder,
        given.valkey,
        two_cores,
        given.alone,
        given.profile,
    )
    return settings, {suites[name] for name in given.suites or suites}, given.chart


def file_system(folder: Path) -> str:
    return run(["findmnt", "--noheadings", "--output=FSTYPE", "--target", folder]).split()[-1]


def describe(settings: Settings) -> str:
    model = re.search(r"Model name:\s*(.*)", run(["lscpu"], env=os.environ | {"LC_ALL": "C"}))
    return (
        f"`{' '.join(['./dev bench', *sys.argv[1:]])}` on two cores of "
        f"{model[1] if model else platform.machine()}, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB of memory, "
        f"{file_system(settings.folder)}, Linux {platform.release()}."
    )


def run_suite(suite: Suite, lab: Lab) -> bool:
    """Whether it gave its figures. A failure leaves the other suites to give theirs."""
    start = time.monotonic()
    say(f"{name_of(suite)}: {suite.__doc__}")
    try:
        suite(lab)
    except Exception as error:
        say(str(error) if isinstance(error, BenchError) else traceback.format_exc())
        lab.report.add_failure(name_of(suite))
        return False
    say(f"{name_of(suite)} took {time.monotonic() - start:.0f} s")
    return True


def main() -> int:
    settings, chosen, chart = parse_arguments()
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)

    report = Report()
    outcomes = []
    try:
        for series in SERIES:
            # Load generators and other clients inherit this.
            cores = settings.cores if series.uses_both_cores else settings.client_core
            os.sched_setaffinity(0, cores)
            with Lab(settings, report) as lab:
                outcomes += [run_suite(suite, lab) for suite in series.suites if suite in chosen]
    except KeyboardInterrupt:
        say("interrupted")
        outcomes.append(False)
    print(f"{describe(settings)}\n\n{report.markdown()}")
    if chart and report.ratios:
        chart.write_text(draw(report.ratios))
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
