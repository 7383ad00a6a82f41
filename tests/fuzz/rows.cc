// Stored rows, which a restore takes on trust. The input's first byte chooses one of the site's,
// and the second whether the rest is its new value or the end of the key for a copy of it.
#include "store/jobs/job.h"
#include "tests/fuzz/site.h"
#include "tests/fuzz/target.h"

namespace sheaf::fuzz {
namespace {

enum Part : char { kValue, kKeySuffix };
constexpr Part kParts[] = {kValue, kKeySuffix};

const std::vector<std::pair<std::string, std::string>>& SmallRows() {
  static const auto rows = [] {
    std::vector<std::pair<std::string, std::string>> small;
    for (const auto& row : Site::Fresh().first_rows()) {
      if (row.second.size() < limits::kKiB) small.emplace_back(row);
    }
    return small;
  }();
  return rows;
}

// Between them they decode every kind of row. Any may fail; none may crash or run for ever.
constexpr std::string_view kProbes[] = {
    "GET /",
    "ListKeys /",
    "GET /bigdata?prefix=files&prefix-info=1",
    "ListStatus /bigdata/",
    "GetItems /bigdata/\n\n{\"TableName\": \"/*\", \"AttributesToGet\": \"**\"}",
    "Query /bigdata/trips/\n\n{\"FilterExpression\": \"month == 3\"}",
    "DescribeTable /bigdata/t/",
    "MeasureTable /bigdata/t/",
    "GetChanges /bigdata/fed/\n\n{\"From\": \"start\", \"Wait\": 1}",
    "SetTable /bigdata/fed/\n\n{\"KeepChangesFor\": 1}",
    "DescribeTable /bigdata/indexed/",
    R"(Query /bigdata/indexed/

       {"FilterExpression": "k == 'a.'", "OrderBy": "n", "AttributesToGet": "__name,n"})",
    "Query /bigdata/indexed/\n\n{\"FilterExpression\": \"__sharding_key == 'ann' AND n > 0\"}",
    "Query /bigdata/indexed/\n\n{\"FilterExpression\": \"n == 1\"}",
    "UpdateItem /bigdata/indexed/bob\n\n{\"UpdateExpression\": \"n = 1\"}",
    "GET /bigdata/files/sparse",
    "GET /bigdata/files/large\nRange: bytes=-9",
    "GET /bigdata/1073741825\nctime-sec: 1700000000\nctime-nsec: 12",
    "PUT /bigdata/files/sparse\nRange: -1\n\nmore",
    "Truncate /bigdata/files/sparse\n\n{\"Size\": 5000}",
    "PUT /bigdata/brief/file\n\nnew",
    R"(Transact /bigdata/t/

       {"IdempotencyToken": "once", "Operations": [{"Delete": {"Key": "ann"}}]})",
    "UpdateItem /bigdata/t/ann.1\n\n{\"UpdateExpression\": \"n = length(s) + n\"}",
    "Rename /bigdata/trips/\n\n{\"To\": \"brief/trips/\"}",
};

void RunRow(std::string_view input) {
  const auto& row = Choose(input, SmallRows());
  const bool is_value = Choose(input, kParts) == kValue;
  Site& site = Site::Fresh();
  Must(site.session().engine().Transact({}, [&](engine::Transaction& transaction) {
    transaction.Put(is_value ? row.first : std::string(engine::GroupOf(row.first)).append(input),
                    is_value ? input : row.second);
    return Status();
  }));
  if (!site.HasChanged()) return;
  site.ForgetTables();
  for (const std::string_view probe : kProbes) site.Send(probe);
  for (const auto& job : store::MakeJobs()) Accepted(job->Step(site.session()));
}

Seeds UnchangedRows() {
  Seeds seeds;
  for (char index = 0; const auto& [key, value] : SmallRows()) {
    seeds.push_back(std::string{index, kValue} + value);
    seeds.push_back(std::string{index++, kKeySuffix} + key.substr(engine::GroupOf(key).size()));
  }
  return seeds;
}

const Target kRows("rows", RunRow, UnchangedRows);

}  // namespace
}  // namespace sheaf::fuzz
