#pragma once

#include "base/limits.h"

// DynamoDB's limits, which bind only the requests of that API. docs/reference/limits.md lists them.
namespace sheaf::limits::dynamodb {

// Sizes are as DynamoDB counts them.
inline constexpr std::size_t kItemSize = 400 * kKiB;
inline constexpr std::size_t kAttributeNameSize = 65'535;
inline constexpr std::size_t kKeyNameSize = 255;  // Also of one that is projected, or the TTL.
inline constexpr std::size_t kLevels = 32;        // The attribute itself is the first.

inline constexpr std::size_t kExpressionBytes = 4 * kKiB;
inline constexpr std::size_t kOperators = 300;
inline constexpr std::size_t kInOperands = 100;
inline constexpr std::size_t kPlaceholderBytes = 255;
inline constexpr std::size_t kSubstitutionSize = 2 * kMiB;
inline constexpr std::size_t kStatementCharacters = 8192;

inline constexpr std::size_t kPageSize = 1 * kMiB;
inline constexpr std::int64_t kTotalSegments = 1'000'000;
inline constexpr std::size_t kBatchKeys = 100;
inline constexpr std::size_t kBatchReplySize = 16 * kMiB;
inline constexpr std::size_t kBatchWrites = 25;  // Statements too.
inline constexpr std::size_t kTransactionActions = 100;
inline constexpr std::size_t kTransactionSize = 4 * kMiB;
inline constexpr std::size_t kTokenCharacters = 36;

inline constexpr std::size_t kGlobalIndexes = 20;
inline constexpr std::size_t kLocalIndexes = 5;
inline constexpr std::size_t kKeyAttributes = 4;  // In a global index's key, and in its sort key.
inline constexpr std::size_t kProjectedPerIndex = 20;
inline constexpr std::size_t kProjectedPerTable = 100;
inline constexpr std::size_t kTags = 50;
inline constexpr std::size_t kTagKeyCharacters = 128;
inline constexpr std::size_t kTagValueCharacters = 256;
inline constexpr std::int64_t kListedNames = 100;
// A description counts a larger table's items from a sample of this many.
inline constexpr std::uint64_t kCountedItems = 100'000;

inline constexpr std::int64_t kRecordsPerPage = 1000;
inline constexpr std::chrono::minutes kIteratorLife{15};
inline constexpr std::chrono::minutes kClockSkew{15};

static_assert(kGlobalIndexes + kLocalIndexes <= kIndexes);
static_assert(kLevels <= kDocumentLevels, "a value with a long name lies in one more list");
static_assert(kTransactionActions <= kGroupsPerTransaction);

}  // namespace sheaf::limits::dynamodb
