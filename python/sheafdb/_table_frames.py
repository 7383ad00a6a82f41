"""A table's methods for DataFrames: writing whole ones, and queries."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, Literal, get_args

from ._errors import InvalidArgumentError
from ._query import AsyncResult, require_extra
from ._requests import check_limit, filter_members, names, text
from ._table_base import TableBase
from ._values import Value

WriteMode = Literal["replace", "merge", "update", "fill", "create", "overwrite"]


class FrameMethods(TableBase):
    async def write(
        self,
        data: Any,
        *,
        key: str | None = None,
        sorting_key: str | None = None,
        partition_by: str | Iterable[str] | None = None,
        mode: WriteMode = "replace",
        keep_last: bool = False,
        progress: bool | None = None,
    ) -> int:
        """Writes a DataFrame, any Arrow stream, or Parquet at a path, and counts the rows.

        A missing table becomes a declared one, and one that exists supplies the keys and the types.
        `mode="overwrite"` replaces the whole table atomically. The other modes say, as in
        `put_rows`, what a row does to an item with its key, and leave the other items alone.

        A value that cannot be kept, a null key, or a repeated one without `keep_last` is refused,
        and nothing is written. `progress` is by default shown in a terminal or a notebook.
        """
        if mode not in get_args(WriteMode):
            raise InvalidArgumentError(
                f"`mode` is {mode!r}; give 'replace', 'merge', 'update', 'fill' or 'create' to add "
                "rows, or 'overwrite' to replace the table"
            )
        if keep_last and mode in ("fill", "create"):
            raise InvalidArgumentError(f"the mode {mode!r} replaces nothing; leave out `keep_last`")
        if not self._path or "=" in self._path.rpartition("/")[2]:
            raise InvalidArgumentError(
                f"{self._url} is a container or a partition; write to a table, in which each row "
                "goes to its partition"
            )
        if isinstance(partition_by, str):
            partition_by = [partition_by]
        require_extra("arrow")
        from ._arrow_writer import Writing

        return await Writing(
            self,
            None if key is None else text("key", key),
            None if sorting_key is None else text("sorting key", sorting_key),
            None if partition_by is None else names("partition_by", partition_by),
            mode,
            keep_last,
            progress,
        ).run(data)

    def query(
        self,
        where: str | None = None,
        *,
        values: Mapping[str, Value] | None = None,
        columns: Iterable[str] | None = None,
        order_by: str | None = None,
        reverse: bool = False,
        missing_last: bool = False,
        limit: int | None = None,
        use_indexes: bool = True,
        types: Mapping[str, Any] | None = None,
    ) -> AsyncResult:
        """The rows that match `where`, found by whichever keys or index serve it.

        They have no order without `order_by`, which a sorting key or an index must give. Rows that
        lack that column come last, and so first with `reverse`, unless `missing_last`. A row whose
        place in that order changes meanwhile may come twice or not at all.
        `types` gives columns other Arrow types than the table's, in all forms but dicts.
        """
        if order_by is None and (reverse or missing_last):
            raise InvalidArgumentError("rows have no order without `order_by`; name a column")
        request = filter_members(
            values,
            FilterExpression=where,
            OrderBy=order_by,
            Reverse=reverse,
            MissingLast=missing_last,
            Limit=check_limit("limit", limit),
            UseIndexes=use_indexes,
        )
        wanted = None if columns is None else names("columns", columns)
        return AsyncResult(self, request, wanted, dict(types or {}))
