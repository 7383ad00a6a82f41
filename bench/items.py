"""Items of ten numbers."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.servers.sheaf import Request, Sheaf
from bench.workload import KEY, Mix, any_of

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


# What a load writes. Sheaf compresses what it stores, so it must not get the same item every time.
WRITTEN = random_numbers(1000, seed=1)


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
    sheaf.put_all(table, zip(names, formatted(SHEAF_JSON, numbers), strict=True))


def gets(sheaf: Sheaf, table: str) -> Mix:
    request = Request.of("GetItem", f"{table}/{KEY}", AttributesToGet="*")
    return any_of([sheaf.step(request, mark=f'"{ATTRIBUTES[-1]}":')])


def puts(sheaf: Sheaf, table: str) -> Mix:
    bodies = (f'{{"Item":{item}}}' for item in formatted(SHEAF_JSON, WRITTEN))
    return any_of(sheaf.step(Request("PutItem", f"{table}/{KEY}", body)) for body in bodies)
