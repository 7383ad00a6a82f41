"""pandas frames to and from Arrow tables, where pyarrow's own ways would change a value."""

from __future__ import annotations

from datetime import datetime
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from ._arrow_types import Misfit, in_column
from ._errors import InvalidArgumentError

_MASKED_DTYPES = (
    "boolean",
    *(f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)),
)


def table_of_frame(frame: Any) -> tuple[pa.Table, list[str]]:
    """Also returns the index's names, if each level has one. Row numbers are left out."""
    if frame.columns.nlevels > 1:
        raise InvalidArgumentError(
            f"the column {frame.columns[0]!r} has a name of several levels; flatten the names"
        )
    index, columns = frame.index, [(str(name), values) for name, values in frame.items()]
    for level, name in reversed(list(enumerate(index.names))):
        values = index.get_level_values(level)
        if name is None and index.nlevels == 1 and (values.dtype.kind in "iu" or values.empty):
            continue
        if name is None:
            name = "index" if index.nlevels == 1 else f"level_{level}"
        # As after set_index(drop=False).
        if not any(its == str(name) and it.array.equals(values.array) for its, it in columns):
            columns.insert(0, (str(name), values))
    arrays = []
    for name, values in columns:
        with in_column(name):
            arrays.append(_array_of(values))
    table = pa.Table.from_arrays(arrays, [name for name, _ in columns])
    return table, [] if None in index.names else list(map(str, index.names))


def _array_of(values: Any) -> pa.Array:
    try:
        array = pa.array(values, from_pandas=True)
        if values.dtype != object:
            return array
        if types.is_date(array.type) and any(isinstance(it, datetime) for it in values.dropna()):
            raise TypeError("it mixes dates and times")
        if types.is_timestamp(array.type) and any(
            getattr(it, "nanosecond", 0) > 0 for it in values
        ):
            return pa.array(values, pa.timestamp("ns", array.type.tz), from_pandas=True)
    except (pa.ArrowException, TypeError, ValueError, OverflowError) as error:
        raise Misfit(
            f"has no Arrow type ({error}); give its values one type, as with astype(str)"
        ) from error
    if isinstance(array, pa.ListArray) and types.is_floating(array.type.value_type):
        # To pandas a NaN is a null, and an array column has only the former.
        elements = pc.fill_null(array.values, float("nan"))
        return pa.ListArray.from_arrays(array.offsets, elements, mask=array.is_null())
    return array


def frame_of_table(table: pa.Table, dtype_backend: str | None) -> Any:
    import pandas as pd

    if dtype_backend == "pyarrow":
        return table.to_pandas(types_mapper=pd.ArrowDtype)
    # NumPy would make floats of the integers beside a null, and round the large ones.
    masked_types = {
        pa.from_numpy_dtype(dtype.numpy_dtype): dtype
        for dtype in map(pd.api.types.pandas_dtype, _MASKED_DTYPES)
    }
    masked = [
        name
        for name, column in zip(table.column_names, table.columns)
        if column.null_count and (types.is_integer(column.type) or types.is_boolean(column.type))
    ]
    columns = {
        **table.drop_columns(masked).to_pandas(integer_object_nulls=True),
        **table.select(masked).to_pandas(types_mapper=masked_types.get),
    }
    return pd.DataFrame({name: columns[name] for name in table.column_names}, copy=False)
