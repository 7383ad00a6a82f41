#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "api/dynamodb/call.h"

// Every operation of the DynamoDB API; docs/reference/dynamodb.md lists them.
namespace sheaf::dynamodb {

struct Operation {
  enum Trait : std::uint8_t {
    kScans = 1,
    kMayWrite = 2,  // Although a read-only key may call it.
    kOfStreams = 4,
  };

  bool Has(Trait trait) const { return (traits & trait) != 0; }

  std::string_view name;
  Status (*run)(Call&) = nullptr;
  serve::Role role = serve::Role::kReadOnly;
  std::uint8_t traits = 0;
};

// The first stands for any that is unknown.
std::span<const Operation> AllOperations();
// By the header X-Amz-Target. kNotImplemented names a feature that Sheaf lacks.
Result<const Operation*> FindOperation(std::string_view target);

Status GetItem(Call& call);
Status PutItem(Call& call);
Status UpdateItem(Call& call);
Status DeleteItem(Call& call);
Status BatchGetItem(Call& call);
Status BatchWriteItem(Call& call);
Status TransactGetItems(Call& call);
Status TransactWriteItems(Call& call);

Status Query(Call& call);
Status Scan(Call& call);

Status ExecuteStatement(Call& call);
Status BatchExecuteStatement(Call& call);
Status ExecuteTransaction(Call& call);

Status CreateTable(Call& call);
Status DescribeTable(Call& call);
Status UpdateTable(Call& call);
Status DeleteTable(Call& call);
Status ListTables(Call& call);

Status UpdateTimeToLive(Call& call);
Status DescribeTimeToLive(Call& call);
Status TagResource(Call& call);
Status UntagResource(Call& call);
Status ListTagsOfResource(Call& call);
Status DescribeContinuousBackups(Call& call);
Status DescribeLimits(Call& call);
Status DescribeEndpoints(Call& call);

Status CreateBackup(Call& call);
Status DescribeBackup(Call& call);
Status DeleteBackup(Call& call);
Status ListBackups(Call& call);
Status RestoreTableFromBackup(Call& call);

Status ListStreams(Call& call);
Status DescribeStream(Call& call);
Status GetShardIterator(Call& call);
Status GetRecords(Call& call);

}  // namespace sheaf::dynamodb
