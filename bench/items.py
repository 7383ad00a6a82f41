"""Items of ten numbers."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.report import say
from bench.servers.sheaf import Sheaf

MILLION = 1_000_000
ATTRIBUTES = [f"n{index}" for index in range(10)]
NUMBER_LIMIT = 1_000_000

# Formats that take an item's numbers.
SHEAF_JSON = "{" + ",".join(f'"{name}":{{"N":"%d"}}' for name in ATTRIBUTES) + "}"
PLAIN_JSON = "{" + ",".join(f'"{name}":%d' for name in ATTRIBUTES) + "}"
VALKEY_FIELDS = " ".join(f"{name} %d" for name in ATTRIBUTES)

Numbers = NDArray[np.int64]


def random_numbers(items: int, seed: int = 0) -> Numbers:
    """A row for each item."""
    return np.random.default_rng(seed).integers(NUMBER_LIMIT, size=(items, len(ATTRIBUTES)))


def key(number: int) -> str:
    """As the load generators spell it."""
    return f"{number:012d}"


def formatted(template: str, numbers: Numbers) -> Iterator[str]:
    return (template % tuple(row.tolist()) for row in numbers)


def numbers_of(item: Any) -> list[int]:
    """Of an item in one of Sheaf's replies."""
    return [int(item[name]["N"]) for name in ATTRIBUTES]


def by_name(items: Sequence[Any]) -> list[tuple[str, list[int]]]:
    return sorted((item["__name"]["S"], numbers_of(item)) for item in items)


def load(sheaf: Sheaf, table: str, names: Sequence[str], numbers: Numbers) -> None:
    say(f"loading {len(names):,} items into Sheaf's table {table}")
    sheaf.put_all(table, zip(names, formatted(SHEAF_JSON, numbers), strict=True))
