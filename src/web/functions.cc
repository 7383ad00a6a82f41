#include "web/functions.h"

#include <algorithm>

#include "base/text.h"
#include "web/table_functions.h"

namespace sheaf::web {
namespace {

constexpr bool kWrites = true;

// The busiest first.
constexpr FunctionInfo kFunctions[] = {
    {"GetItem", GetItem},
    {"PutItem", PutItem, kWrites},
    {"UpdateItem", UpdateItem, kWrites},
    {"GetItems", GetItems},
    {"Transact", Transact, kWrites},
    {"BatchGetItem", BatchGetItem},
    {"BatchWriteItem", BatchWriteItem, kWrites},
    {"GetClusterMD", GetClusterMD},
    {"DirSetAttr", DirSetAttr, kWrites},
    {"SetTable", SetTable, kWrites},
    {"DropTable", DropTable, kWrites},
    {"Rename", Rename, kWrites},
    {"CreateContainer", CreateContainer, kWrites},
    {"DeleteContainer", DeleteContainer, kWrites},
    {"DescribeTable", DescribeTable},
    {"SplitRegion", SplitRegion, kWrites},
    {"MergeRegions", MergeRegions, kWrites},
    {"Query", Query},
    {"PlanQuery", PlanQuery},
    {"WriteRows", WriteRows, kWrites},
    {"GetSchema", GetSchema},
    {"SetSchema", SetSchema, kWrites},
    {"MergeSchema", MergeSchema, kWrites},
    {"InferSchema", InferSchema, kWrites},
    {"GetStatus", GetStatus},
    {"ListStatus", ListStatus},
    {"SetStatus", SetStatus, kWrites},
    {"Create", Create, kWrites},
    {"Truncate", Truncate, kWrites},
};

// V3IO's streams, and two calls that only its vendor used.
constexpr std::string_view kUnsupported[] = {
    "CreateStream", "UpdateStream", "DescribeStream", "PutRecords", "GetRecords",
    "Seek",         "SeekShard",    "PutChunk",       "ObjectSet",  "OosRun",
};

}  // namespace

Result<const FunctionInfo*> FindFunction(std::string_view name) {
  const auto* const found = std::ranges::find(kFunctions, name, &FunctionInfo::name);
  if (found != std::end(kFunctions)) return found;
  if (std::ranges::find(kUnsupported, name) != std::end(kUnsupported)) {
    return Fail(Code::kNotImplemented, "Sheaf has tables and objects, and no {}", name);
  }
  std::string names;
  for (const FunctionInfo& function : kFunctions) {
    names.append(names.empty() ? "" : ", ").append(function.name);
  }
  return Invalid("X-v3io-function {} is unknown; the functions are {}", Quote(name), names);
}

}  // namespace sheaf::web
