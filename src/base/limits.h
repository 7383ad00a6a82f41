#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

// Every limit that a user can meet. docs/reference/limits.md lists the same figures.
namespace sheaf::limits {

inline constexpr std::size_t kKiB = 1024;
inline constexpr std::size_t kMiB = 1024 * kKiB;
inline constexpr std::size_t kGiB = 1024 * kMiB;

// Names, as V3IO and Linux have them.
inline constexpr std::size_t kContainerNameBytes = 128;
inline constexpr std::size_t kNameBytes = 255;
inline constexpr std::size_t kPathBytes = 4096;
inline constexpr std::size_t kAttributeNameBytes = 255;

// Items. Clients grow items past 7 MB by merging, so an item may exceed a request.
inline constexpr std::size_t kAttributesPerItem = 65'535;
inline constexpr std::size_t kItemBytes = 32 * kMiB;
// A century: any expiry time then fits in 64 bits of nanoseconds.
inline constexpr std::int64_t kTimeToLiveSeconds = 100LL * 365 * 24 * 3600;

// Values, as DynamoDB has them. A decimal's first digit stands for a power of ten in this range.
inline constexpr int kDecimalDigits = 38;
inline constexpr int kDecimalLeastPower = -130;
inline constexpr int kDecimalGreatestPower = 125;
inline constexpr std::size_t kDocumentLevels = 32;

// Requests.
inline constexpr std::size_t kHeaderBytes = 64 * kKiB;
inline constexpr std::size_t kJsonBodyBytes = 16 * kMiB;
inline constexpr std::size_t kJsonNesting = 80;
inline constexpr std::uint64_t kObjectPutBytes = 5 * kGiB;
// How long a shutdown waits for a client that has stopped sending or reading.
inline constexpr std::chrono::seconds kShutdownStallTimeout{10};
// When a shutdown cuts off all that is still in flight, and how much later the process ends anyway.
inline constexpr std::chrono::seconds kStopTimeout{20};
inline constexpr std::chrono::seconds kExitAfterStopTimeout{5};

// Load. `sheaf serve` has a flag for each of the first five.
inline constexpr std::size_t kConnections = 16'384;
inline constexpr std::size_t kRequestMemoryBytes = 512 * kMiB;
// Clients resend writes on a closed connection, so idle ones are kept for long.
inline constexpr std::chrono::seconds kIdleTimeout{600};
inline constexpr std::chrono::seconds kClientTimeout{60};
inline constexpr std::chrono::seconds kRequestTimeout{600};
// A client that moves fewer bytes a second falls behind, by at most the client timeout.
inline constexpr std::size_t kSlowestClientBytes = 1 * kKiB;
// A request or reply up to this size is not counted against the memory for requests.
inline constexpr std::size_t kUncountedBytes = 32 * kKiB;
// One table's requests that wait for a thread. Scans have threads of their own, and Frames too.
inline constexpr std::size_t kWaitingRequests = 4096;
inline constexpr std::size_t kWaitingScans = 512;
inline constexpr std::size_t kWaitingFramesCalls = 512;

// Access keys. Every server holds them all in memory.
inline constexpr std::size_t kAccessKeys = 1000;
inline constexpr std::size_t kAccessKeyNameBytes = 64;
inline constexpr std::size_t kAccessKeyContainers = 100;

// Files. Zeros cost nothing to store, so one request could otherwise ask for any size.
inline constexpr std::uint64_t kFileBytes = 16 * 1024 * kGiB;
// One transaction unlinks all that such a write covers.
inline constexpr std::uint64_t kOffsetWriteBytes = 64 * kMiB;
inline constexpr std::size_t kLinkTargetBytes = kPathBytes - 1;
// So many seconds either side of 1970 fit in 64 bits of nanoseconds.
inline constexpr std::int64_t kFurthestSecond = 9'000'000'000;

// `sheaf mount`: what all open files may buffer each way, and the largest file that it copies to
// the local disk when the file is removed while open.
inline constexpr std::size_t kMountBufferBytes = 32 * kMiB;
inline constexpr std::uint64_t kMountKeptFileBytes = 256 * kMiB;

// Bounds the parser's and the evaluator's recursion.
inline constexpr std::size_t kExpressionNesting = 100;
// On one item, an expression holds this much in strings and arrays at once, and reads or writes
// this much in all: a short text can ask for far more of both.
inline constexpr std::size_t kExpressionLiveBytes = 4 * kItemBytes;
inline constexpr std::size_t kExpressionWorkBytes = 1 * kGiB;
// The values bound to an expression's placeholders, counted at each use.
inline constexpr std::size_t kExpressionBoundBytes = 2 * kItemBytes;
// Regular expressions: how many in one expression, and the text and memory of each.
inline constexpr std::size_t kPatternsPerExpression = 64;
inline constexpr std::size_t kPatternsPerRequest = 256;  // Equal ones count once.
inline constexpr std::size_t kPatternBytes = 8 * kKiB;
inline constexpr std::size_t kPatternMemoryBytes = 1 * kMiB;

// Scans and listings.
inline constexpr std::size_t kPageBytes = 2 * kMiB;
// One step of a scan reads from one snapshot, and ends at whichever of these comes first.
inline constexpr std::uint64_t kScanStepRows = 100'000;
inline constexpr std::size_t kScanStepBytes = 64 * kMiB;
inline constexpr std::chrono::seconds kScanStepTime{2};
// A page of a Query begins no further step after either of these. Clients give up after 20 seconds.
inline constexpr std::uint64_t kQueryPageRows = 1'000'000;
inline constexpr std::chrono::seconds kQueryPageTime{5};
inline constexpr std::int64_t kSegments = 1024;
inline constexpr std::size_t kListingDefaultEntries = 1000;
inline constexpr std::size_t kListingEntries = 10'000;

// Tables. A declared table's keys are as long as DynamoDB's.
inline constexpr std::size_t kKeyBytes = 2048;
inline constexpr std::size_t kSortingKeyBytes = 1024;
inline constexpr std::size_t kSchemaBytes = kJsonBodyBytes;
inline constexpr std::uint32_t kBuckets = 4096;
inline constexpr std::size_t kPartitionColumns = 32;  // Of a declared table.
// Lookups or range scans in one partition. A filter that names more is answered by a wider plan.
inline constexpr std::size_t kPlanKeys = 250'000;
inline constexpr std::size_t kSplits = 10'000;
// Such a condition or expression is parsed for every row.
inline constexpr std::size_t kRowTemplateBytes = 64 * kKiB;

// Indexes. Their keys are as long as a declared table's, and they are as many as DynamoDB's.
inline constexpr std::size_t kIndexes = 25;
inline constexpr std::size_t kIndexKeyColumns = 8;  // In the key, and again in the sorting key.
inline constexpr std::size_t kIncludedColumns = 100;
// Of one index in one partition. A filter that names more is answered by a wider plan.
inline constexpr std::size_t kIndexRanges = 10'000;
// A query whose rows a write could move in its index passes over all its entries for each page, or
// else scans. One with a lower limit is a page for display, and just follows the index.
inline constexpr std::uint64_t kIndexPassEntries = 500'000;
inline constexpr std::uint64_t kIndexPassLimit = 1000;
// An ordered query holds a cursor on each.
inline constexpr std::size_t kOrderedRanges = 10'000;

// Transactions and batches.
inline constexpr std::size_t kOperations = 10'000;
inline constexpr std::size_t kGroupsPerTransaction = 100;
// A transaction's writes wait in memory until it commits.
inline constexpr std::size_t kTransactionWriteBytes = 128 * kMiB;
// It holds its groups meanwhile. An item that it reads twice counts twice.
inline constexpr std::size_t kTransactionReadBytes = 1 * kGiB;
inline constexpr std::size_t kReplyBytes = kJsonBodyBytes;
// Such a reply is stored with the transaction.
inline constexpr std::size_t kIdempotentReplyBytes = 1 * kMiB;
inline constexpr std::chrono::seconds kIdempotencyWindow{600};

// Streams. The first two, the data and the page are V3IO's.
inline constexpr std::uint32_t kShards = 4096;
inline constexpr std::uint32_t kRetentionHours = 366 * 24;
inline constexpr std::size_t kRecordsPerRequest = 10'000;
inline constexpr std::size_t kRecordDataBytes = 2 * kMiB;
inline constexpr std::size_t kRecordTagBytes = 1 * kKiB;  // Its client info, or its partition key.
inline constexpr std::size_t kRecordPageBytes = 10'000'000;

// Change feeds.
inline constexpr std::int64_t kChangesPerPage = 10'000;
inline constexpr std::chrono::seconds kLongestWait{300};
// How long a request without Wait waits for transactions that were open when it came.
inline constexpr std::chrono::seconds kSettlingTime{2};
// A partition that is renamed into a table brings its items to the feed, while all requests wait.
inline constexpr std::size_t kArrivingItems = 10'000;
inline constexpr std::size_t kArrivingBytes = 8 * kMiB;

// A cluster. A request gives up on a step after this long; V3IO's clients resend after 20 seconds.
inline constexpr std::chrono::seconds kClusterTimeout{8};
inline constexpr std::size_t kClusterServers = 1024;

// Frames. A message is as large as its clients allow. Calls beyond those running wait their turn.
inline constexpr std::size_t kFramesMessageBytes = 128 * kMiB;
inline constexpr std::size_t kFramesCalls = 64;
// A frame of nothing but constant columns takes a few bytes, however many rows it asks for.
inline constexpr std::size_t kFramesConstantRows = 1'000'000;

// `sheaf import`. Any row then fits in a request, even if JSON spells each byte with six.
inline constexpr std::size_t kImportRowBytes = 2 * kMiB;
inline constexpr std::size_t kImportColumns = 4096;

static_assert(kHeaderBytes > 2 * 3 * kPathBytes, "a listing sends two escaped paths");
static_assert(kRequestMemoryBytes > 2 * kFramesMessageBytes, "the largest messages fit");
static_assert(kJsonNesting > 2 * kDocumentLevels + 8, "typed JSON takes two levels for each");
static_assert(kItemBytes >= kJsonBodyBytes, "whatever one request sends fits in an item");
static_assert(kListingEntries > 2 * kShards, "clients list a stream's objects in one page");
static_assert(kTransactionWriteBytes > 2 * kItemBytes, "two of the largest items change together");

}  // namespace sheaf::limits
