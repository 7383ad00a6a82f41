#pragma once

#include "import/column_stats.h"
#include "import/layout.h"
#include "model/schema.h"

// The type that a column's cells call for.
namespace sheaf::importing {

// kNull if it has no value. A column that names items or partitions gets a type that can.
FieldType TypeOfCells(const ColumnStats& stats, const LayoutSpec& spec, const Column& column);

// For a column of numbers that are not all whole: decimal where a double would change a digit.
FieldType TypeOfFractions(const ColumnStats& stats, const LayoutSpec& spec, const Column& column);

// Whether V3IO's columns have the type. Its dates are strings.
bool IsV3ioType(FieldType type);

}  // namespace sheaf::importing
