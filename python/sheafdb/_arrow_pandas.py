"""pandas frames to and from Arrow tables, where pyarrow's own ways would change a value."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from datetime import datetime, time
from numbers import Integral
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
        has_none = _check_objects(values.to_numpy(), array.type)
        # pyarrow takes pandas' times for Python's, which have microseconds.
        precise = _in_nanoseconds(array.type)
        if precise != array.type and any(map(_has_nanoseconds, values)):
            return pa.array(values, precise, from_pandas=True)
    except (pa.ArrowException, TypeError, ValueError, OverflowError) as error:
        raise Misfit(
            f"has no Arrow type ({error}); give its values one type, as with astype(str)"
        ) from error
    if types.is_list(array.type) and types.is_floating(array.type.value_type) and not has_none:
        # To pandas a NaN is a null, and an array column has only the former.
        elements = pc.fill_null(array.values, float("nan"))
        return pa.ListArray.from_arrays(array.offsets, elements, mask=array.is_null())
    return array


def _check_objects(objects: Sequence[Any], kind: pa.DataType) -> bool:
    """Raises TypeError for a value that pyarrow changed to make it a `kind`.

    Returns whether the innermost lists, or else the objects themselves, hold a None.
    """
    if types.is_struct(kind):
        maps = [it for it in objects if isinstance(it, dict)]
        for member in kind:
            _check_objects([it.get(member.name) for it in maps], member.type)
        return False
    if types.is_list(kind):
        # An array of numbers has one type already.
        lists = (
            it for it in objects if hasattr(it, "__len__") and getattr(it, "dtype", "O") == "O"
        )
        return _check_objects(list(itertools.chain.from_iterable(lists)), kind.value_type)
    if types.is_string(kind):
        return False
    classes = set(map(type, objects))
    for found in classes:
        if _is_coerced(found, kind):
            raise TypeError(f"it mixes {kind} with {found.__name__}")
    if types.is_timestamp(kind) or types.is_time(kind):
        zoned = {
            it.tzinfo is not None for it in objects if isinstance(it, (datetime, time)) and it == it
        }
        if True in zoned and types.is_time(kind):
            raise TypeError("a time of day cannot keep its zone")
        if len(zoned) > 1:
            raise TypeError("it mixes times with and without a zone")
    return type(None) in classes


def _is_coerced(found: type, kind: pa.DataType) -> bool:
    if types.is_temporal(kind):
        is_time = issubclass(found, datetime) and found.__name__ != "NaTType"
        # NumPy's timedelta64 counts as an integer.
        is_count = issubclass(found, Integral) and found.__name__ != "timedelta64"
        return is_count or (is_time and types.is_date(kind))
    if types.is_binary(kind):
        return issubclass(found, str)
    return found.__name__ in ("bool", "bool_") and not types.is_boolean(kind)


def _in_nanoseconds(kind: pa.DataType) -> pa.DataType:
    if types.is_timestamp(kind):
        return pa.timestamp("ns", kind.tz)
    if types.is_list(kind):
        return pa.list_(_in_nanoseconds(kind.value_type))
    if types.is_struct(kind):
        return pa.struct([(member.name, _in_nanoseconds(member.type)) for member in kind])
    return pa.duration("ns") if types.is_duration(kind) else kind


def _has_nanoseconds(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_has_nanoseconds, value.values()))
    if isinstance(value, (list, tuple, set)) or getattr(value, "ndim", 0) == 1:
        return any(map(_has_nanoseconds, value))
    return bool(getattr(value, "nanosecond", getattr(value, "nanoseconds", 0)) > 0)


def _holds_nanoseconds(kind: pa.DataType) -> bool:
    parts = (kind.field(index).type for index in range(kind.num_fields))
    return any(getattr(part, "unit", "") == "ns" or _holds_nanoseconds(part) for part in parts)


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
    # pyarrow would make integers of such times inside a struct.
    precise = [field.name for field in table.schema if _holds_nanoseconds(field.type)]
    columns = {
        **table.drop_columns(masked + precise).to_pandas(integer_object_nulls=True),
        **table.select(masked).to_pandas(types_mapper=masked_types.get),
        **{name: pd.Series(table[name].to_pylist(), dtype=object) for name in precise},
    }
    return pd.DataFrame({name: columns[name] for name in table.column_names}, copy=False)
