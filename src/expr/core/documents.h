#pragma once

#include "expr/core/arrays.h"
#include "expr/core/op.h"
#include "expr/core/workspace.h"

// Operations on lists, maps and sets. During an evaluation a set may be empty, but none is stored.
namespace sheaf::expr {

inline bool IsEmptySet(const Value& value) { return value.is_set() && value.bytes().empty(); }

// A step of a path is a string, for a map's entry, or an int, for an element of a list or an array.
// `child` refers to the bytes of `parent`. It is a fault if there is none.
bool FindChild(Workspace& workspace, const Value& parent, const Value& step, Value& child);
// Also adds an entry to a map, or an element at the very end of a list.
bool SetChild(Workspace& workspace, Operand& parent, const Value& step, const Value& child);
// Does nothing if there is none. Later elements move up.
bool RemoveChild(Workspace& workspace, Operand& parent, const Value& step);

// Checks that `first` to `last` are elements of the list or array `parent`.
bool FindRange(Workspace& workspace, const Value& parent, const Value& first, const Value& last,
               Range& range);
bool CopySublist(Workspace& workspace, const Value& list, Range range, Operand& out);

// Each of the two is a list or an array. Replaces `left` with a list.
bool JoinLists(Workspace& workspace, Operand& left, const Value& right);
// kAdd or kSubtract, on two sets of one type.
bool CombineSets(Workspace& workspace, Op op, Operand& left, const Value& right);

// Whether a list, a set or an array has an element that equals `wanted`.
bool HasElement(Workspace& workspace, const Value& collection, const Operand& wanted, bool& found);

}  // namespace sheaf::expr
