"""Counts and other aggregates, merged from the partial results of the server's pages."""

from __future__ import annotations

import decimal
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any

from ._requests import filter_members, names
from ._table_base import TableBase
from ._values import Item, Typed, Value, decode

# Sums never round, and an average has as many digits as a stored decimal.
_SUMS = decimal.Context(prec=decimal.MAX_PREC)
_AVERAGES = decimal.Context(prec=38, rounding=decimal.ROUND_HALF_EVEN)


class AggregateMethods(TableBase):
    async def count(
        self,
        where: str | None = None,
        *,
        values: Mapping[str, Value] | None = None,
        use_indexes: bool = True,
    ) -> int:
        """How many rows `query` would give. The server reads them, but sends none."""
        (row,) = await self.aggregate(
            "count(*)", where=where, values=values, use_indexes=use_indexes
        )
        return int(row["count(*)"])

    async def aggregate(
        self,
        aggregates: str | Iterable[str] = (),
        *,
        group_by: str | Iterable[str] = (),
        where: str | None = None,
        values: Mapping[str, Value] | None = None,
        use_indexes: bool = True,
    ) -> list[Item]:
        """A row for each group, in order of `group_by`, or without that one for the whole table.

        An aggregate is "count(*)", or count, sum, min, max or avg of a column, as in "sum(km)". A
        row has the group's columns and then the aggregates, each under its text. As in SQL, they
        skip nulls, and all but a count are None where there are no values.
        """
        texts, columns = _listed("aggregates", aggregates), _listed("group_by", group_by)
        request = filter_members(
            values,
            Aggregates=texts,
            GroupBy=columns,
            FilterExpression=where,
            UseIndexes=use_indexes,
        )
        functions = [text.partition("(")[0].strip().lower() for text in texts]
        groups: dict[str, tuple[list[Typed], list[_Total]]] = {}
        while True:
            page = await self._read("Query", request)
            for item in page["Items"]:
                if item["Id"] not in groups:
                    groups[item["Id"]] = item["Key"], [_Total(each) for each in functions]
                for total, partial in zip(groups[item["Id"]][1], item["Partials"]):
                    total.add(partial)
            if "NextMarker" not in page:
                break
            request["Marker"] = page["NextMarker"]

        context, rows = self._context(), []
        sources = [_column_of(text) for text in texts]
        for key, totals in map(groups.__getitem__, sorted(groups)):
            row = await context.decode(dict(zip(columns, key)))
            for text, source, total in zip(texts, sources, totals):
                if total.extreme is None:
                    row[text] = total.result()
                else:
                    row[text] = (await context.decode({source: total.extreme}))[source]
            rows.append(row)
        return rows


def _listed(argument: str, given: str | Iterable[str]) -> list[str]:
    return [given] if isinstance(given, str) else names(argument, given)


def _column_of(aggregate: str) -> str:
    column = aggregate.partition("(")[2].rpartition(")")[0].strip()
    return column[1:-1] if column.startswith("`") else column


class _Total:
    """One aggregate of one group, over the pages so far."""

    __slots__ = ("_count", "_function", "_rank", "_sum", "extreme")

    def __init__(self, function: str) -> None:
        self._function = function
        self._count = 0
        self._sum: Any = 0
        self._rank = ""
        self.extreme: Typed | None = None

    def add(self, partial: Mapping[str, Any]) -> None:
        self._count += partial["Count"]
        if rank := partial.get("Rank"):
            if not self._rank or (rank < self._rank) == (self._function == "min"):
                self._rank, self.extreme = rank, partial["Value"]
        elif "Value" in partial:
            self._sum = _add(self._sum, decode(self._function, partial["Value"]))

    def result(self) -> Any:
        """Unless it has an extreme."""
        if self._function == "count":
            return self._count
        if self._count == 0:
            return None
        if self._function == "sum":
            return self._sum
        if isinstance(self._sum, Decimal):
            return _AVERAGES.divide(self._sum, self._count)
        return self._sum / self._count


def _add(a: Any, b: Any) -> Any:
    if isinstance(a, float) or isinstance(b, float):
        return float(a) + float(b)
    return _SUMS.add(a, b) if isinstance(a, Decimal) or isinstance(b, Decimal) else a + b
