#include "api/dynamodb/operations.h"

#include <algorithm>

#include "base/text.h"

namespace sheaf::dynamodb {
namespace {

using enum serve::Role;
using enum Operation::Trait;

// The busiest come first.
constexpr Operation kOperations[] = {
    {"Unknown"},
    {"GetItem", GetItem},
    {"PutItem", PutItem, kReadWrite},
    {"UpdateItem", UpdateItem, kReadWrite},
    {"Query", Query, kReadOnly, kScans},
    {"DeleteItem", DeleteItem, kReadWrite},
    {"TransactWriteItems", TransactWriteItems, kReadWrite},
    {"TransactGetItems", TransactGetItems},
    {"BatchGetItem", BatchGetItem},
    {"BatchWriteItem", BatchWriteItem, kReadWrite},
    {"Scan", Scan, kReadOnly, kScans},
    {"GetRecords", GetRecords, kReadOnly, kScans | kOfStreams},
    {"ExecuteStatement", ExecuteStatement, kReadOnly, kMayWrite},
    {"BatchExecuteStatement", BatchExecuteStatement, kReadOnly, kMayWrite},
    {"ExecuteTransaction", ExecuteTransaction, kReadOnly, kMayWrite},
    {"DescribeTable", DescribeTable, kReadOnly, kScans},
    {"ListTables", ListTables},
    {"CreateTable", CreateTable, kReadWrite},
    {"UpdateTable", UpdateTable, kReadWrite},
    {"DeleteTable", DeleteTable, kReadWrite},
    {"UpdateTimeToLive", UpdateTimeToLive, kReadWrite},
    {"DescribeTimeToLive", DescribeTimeToLive},
    {"TagResource", TagResource, kReadWrite},
    {"UntagResource", UntagResource, kReadWrite},
    {"ListTagsOfResource", ListTagsOfResource},
    {"CreateBackup", CreateBackup, kReadWrite},
    {"DescribeBackup", DescribeBackup},
    {"DeleteBackup", DeleteBackup, kReadWrite},
    {"ListBackups", ListBackups},
    {"RestoreTableFromBackup", RestoreTableFromBackup, kReadWrite},
    {"DescribeContinuousBackups", DescribeContinuousBackups},
    {"DescribeLimits", DescribeLimits},
    {"DescribeEndpoints", DescribeEndpoints},
    {"ListStreams", ListStreams, kReadOnly, kOfStreams},
    {"DescribeStream", DescribeStream, kReadOnly, kOfStreams},
    {"GetShardIterator", GetShardIterator, kReadOnly, kOfStreams},
};

// A part of an operation's name, and the feature that it belongs to. The first that fits counts.
constexpr std::pair<std::string_view, std::string_view> kMissingFeatures[] = {
    {"GlobalTable", "global tables; run it on a cluster"},
    {"AutoScaling", "auto scaling; it enforces no throughput"},
    {"Export", "export to S3; use `sheaf query`"},
    {"Import", "import from S3; use `sheaf import`"},
    {"Bulk", "bulk operations; use BatchWriteItem or `sheaf import`"},
    {"PointInTime", "point-in-time recovery in this API; use `sheaf table copy --at`"},
    {"ContinuousBackups", "point-in-time recovery in this API; use `sheaf table copy --at`"},
    {"Kinesis", "Kinesis; read the table's stream"},
    {"ContributorInsights", "Contributor Insights; read /_/metrics"},
    {"ResourcePolicy", "resource policies; use `sheaf key create`"},
    {"Vectors", "vector indexes"},
};

}  // namespace

std::span<const Operation> AllOperations() { return kOperations; }

Result<const Operation*> FindOperation(std::string_view target) {
  std::string_view name = target;
  const std::string_view service = TakeUntil(name, '.');
  const bool is_of_streams = service == "DynamoDBStreams_20120810";
  if (is_of_streams || service == "DynamoDB_20120810") {
    const std::span<const Operation> known = AllOperations().subspan(1);
    const auto found = std::ranges::find(known, name, &Operation::name);
    if (found != known.end() && found->Has(kOfStreams) == is_of_streams) return &*found;
    for (const auto& [part, feature] : kMissingFeatures) {
      if (name.find(part) == std::string_view::npos) continue;
      return Fail(Code::kNotImplemented, "{} is refused: Sheaf does not support {}", Quote(name),
                  feature);
    }
  }
  return Fail(Code::kNotImplemented, "X-Amz-Target is {}, which is no operation of DynamoDB",
              Quote(target));
}

}  // namespace sheaf::dynamodb
