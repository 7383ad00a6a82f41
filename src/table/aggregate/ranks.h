#pragma once

#include <string>

#include "model/value.h"

// One order over all values, so that no result depends on where a page ends: booleans, numbers by
// value, NaN, timestamps, strings, blobs, documents, and null last.
namespace sheaf::table {

// Appends bytes that sort as the values do, and that show where they end. Equal numbers of any type
// have one rank.
void AppendRank(std::string& out, const Value& value);

// Whether `a` has the lower rank, or is -0.0 where `b` is 0.0.
bool RanksBefore(const Value& a, const Value& b);

}  // namespace sheaf::table
