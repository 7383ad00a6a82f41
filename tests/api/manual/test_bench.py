"""The benchmark's arithmetic, where a mistake would still print a plausible figure."""

import random

import pytest

from bench.figures import (
    Load,
    Target,
    Traffic,
    alternate,
    is_plausible_coverage,
    speed_ratio,
)
from bench.report import Report


def load(rate, cpu=10e-6, generator_busy=0.5, errors=0, peak_bytes=10**6):
    return Load(Traffic(1000, rate, 0.0005, 0.002, errors), cpu, peak_bytes, generator_busy)


def test_sheaf_gains_nothing_from_a_saturated_load_generator():
    sheaf = load(90_000, cpu=10e-6)
    assert speed_ratio(sheaf, load(60_000, cpu=8e-6)) == (1.5, "")
    held_back = load(60_000, cpu=8e-6, generator_busy=0.99)
    assert speed_ratio(sheaf, held_back)[0] == pytest.approx(0.8)
    assert speed_ratio(sheaf, load(60_000, cpu=16e-6, generator_busy=0.99))[0] == 1.5
    ratio, caveat = speed_ratio(load(90_000, cpu=2e-6, generator_busy=0.99), load(60_000))
    assert ratio == 1.5 and "saturated" in caveat


@pytest.mark.parametrize(
    ("relation", "met"), [("at least", [3, 3.001]), ("at most", [2.999, 3]), ("under", [2.999])]
)
def test_targets_are_judged_before_rounding(relation, met):
    target = Target(relation, 3)
    assert [figure for figure in (2.999, 3, 3.001) if target.verdict(figure) == "yes"] == met


def test_the_report_takes_medians_but_keeps_every_error_and_the_highest_memory():
    report = Report()
    ours = [load(9000), load(3000, errors=2, peak_bytes=5 * 10**6), load(4000)]
    report.add_loads(
        "Work", ours, {"Slower": [load(900)], "Peer": [load(1000)] * 3}, Target("at least", 3)
    )
    rows = [line.strip("| ").split(" | ") for line in report.markdown().splitlines()]
    assert [
        "Work",
        "4,000/s",
        "Peer: 1,000/s",
        "4.00 x",
        "at least 3 x",
        "**no**: 2 errors",
    ] in rows
    details = ["4,000", "3,000 to 9,000", "500 µs", "2.00 ms", "10.0 µs", "5.00 MB", "50%", "2"]
    assert ["Work", "Sheaf", *details] in rows


def test_sides_take_turns_and_keep_their_own_results():
    clock = iter(range(6))
    assert alternate(3, lambda: next(clock), lambda: -next(clock)) == [[0, 3, 4], [-1, -2, -5]]


def test_writes_that_were_lost_or_hit_few_keys_are_noticed():
    chooser = random.Random(0)
    written = [chooser.randrange(100_000) for _ in range(70_000)]

    def looks_right(keys):
        changed = len(set(keys) & set(range(0, 100_000, 100)))
        return is_plausible_coverage(changed, 1000, len(written), 100_000)

    assert looks_right(written)
    assert not looks_right(written[::2])
    assert not looks_right([key % 1000 for key in written])
