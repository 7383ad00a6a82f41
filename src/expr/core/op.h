#pragma once

#include <cstdint>
#include <string_view>

namespace sheaf::expr {

// What a node of a parsed expression does. The comments name its payload or its children.
enum class Op : std::uint8_t {
  kNone,

  // Leaves.
  // A double with more digits in its text than it holds: the index of the double in
  // Tree::constants, after which comes the exact decimal.
  kLongNumber,
  kSmallInt,   // The value itself, in 32 bits.
  kConstant,   // An index into Tree::constants,
  kAttribute,  // into Tree::symbols,
  kSet,        // into Tree::sets,
  kPattern,    // or into Tree::patterns.

  kPath,   // An attribute, and then steps: each gives a map's key or an index.
  kSlice,  // The same, but the last two are the indexes of a range's ends.
  kChain,  // Operands, each after the first carrying the operator that joins it.
  kIn,     // The subject, then sets and other members.

  kAnd,  // These two take any number of operands.
  kOr,
  kNot,

  kEqual,
  kNotEqual,
  kLess,
  kLessOrEqual,
  kGreater,
  kGreaterOrEqual,

  // The operators of a chain.
  kBitOr,
  kBitXor,
  kBitAnd,
  kShiftLeft,
  kShiftRight,
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,

  kNegate,
  kPlus,
  kComplement,

  // Functions.
  kBlob,  // These two are always folded into a constant.
  kNull,
  kExists,
  kIfNotExists,
  kIfElse,
  kRegexpInstr,
  kStarts,
  kEnds,
  kContains,
  kIsNull,
  kIsNan,
  kMin,
  kMax,
  kSum,
  kLength,
  kSqrt,
  kDecimal,
  kInitArray,
  kPairSum,
  kPairMin,
  kPairMax,
};

inline bool IsLeaf(Op op) { return op <= Op::kPattern; }
inline bool IsConstant(Op op) { return op == Op::kSmallInt || op == Op::kConstant; }
inline bool IsLiteral(Op op) { return IsConstant(op) || op == Op::kLongNumber; }
inline bool IsComparison(Op op) { return op >= Op::kEqual && op <= Op::kGreaterOrEqual; }

struct Function {
  std::string_view name;
  Op op;
  std::uint8_t min_arguments;
  std::uint8_t max_arguments;
};

// The commonest come first.
inline constexpr Function kFunctions[] = {
    {"if_not_exists", Op::kIfNotExists, 2, 2},
    {"if_else", Op::kIfElse, 3, 3},
    {"min", Op::kMin, 1, 2},
    {"max", Op::kMax, 1, 2},
    {"blob", Op::kBlob, 1, 1},
    {"exists", Op::kExists, 1, 1},
    {"init_array", Op::kInitArray, 2, 3},
    {"psum", Op::kPairSum, 2, 2},
    {"pmin", Op::kPairMin, 2, 2},
    {"pmax", Op::kPairMax, 2, 2},
    {"isnan", Op::kIsNan, 1, 1},
    {"starts", Op::kStarts, 2, 2},
    {"ends", Op::kEnds, 2, 2},
    {"contains", Op::kContains, 2, 2},
    {"sum", Op::kSum, 1, 1},
    {"length", Op::kLength, 1, 1},
    {"sqrt", Op::kSqrt, 1, 1},
    {"decimal", Op::kDecimal, 1, 1},
    {"null", Op::kNull, 0, 0},
    {"isnull", Op::kIsNull, 1, 1},
    {"regexp_instr", Op::kRegexpInstr, 2, 2},
};

}  // namespace sheaf::expr
