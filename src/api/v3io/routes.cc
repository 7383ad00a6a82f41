#include "api/v3io/routes.h"

#include <algorithm>

#include "api/v3io/admin/console.h"
#include "api/v3io/backups/backup_functions.h"
#include "api/v3io/functions.h"
#include "base/text.h"

namespace sheaf::v3io {
namespace {

using enum serve::Role;
using enum Route::Trait;

constexpr std::size_t kPlainRoutes = static_cast<std::size_t>(Plain::kMetrics) + 1;

// In the order of Plain, and then the functions, the busiest first.
constexpr Route kRoutes[] = {
    {"Unknown"},
    {"GetObject", nullptr, kReadOnly, kNamesItem},
    {"HeadObject", nullptr, kReadOnly, kNamesItem},
    {"PutObject", nullptr, kReadWrite, kWrites | kNamesItem},
    {"DeleteObject", nullptr, kReadWrite, kWrites | kNamesItem},
    {"Backup", nullptr, kBackup, kWholeStore | kScans, BackupStore},
    {"Console"},
    {"Health"},
    {"Metrics"},

    {"GetItem", GetItem, kReadOnly, kNamesItem},
    {"PutItem", PutItem, kReadWrite, kWrites | kNamesItem},
    {"UpdateItem", UpdateItem, kReadWrite, kWrites | kNamesItem},
    {"GetItems", GetItems, kReadOnly, kScans},
    {"GetChanges", GetChanges, kReadOnly, kScans},
    {"Transact", Transact, kReadOnly, kWrites | kLargeReply},
    {"BatchGetItem", BatchGetItem},
    {"BatchWriteItem", BatchWriteItem, kReadWrite, kWrites},
    {"PutRecords", PutRecords, kReadWrite, kWrites | kStream},
    {"GetRecords", GetRecords, kReadOnly, kStream},
    {"Seek", SeekShard, kReadOnly, kStream},
    {"SeekShard", SeekShard, kReadOnly, kStream},
    {"CreateStream", CreateStream, kReadWrite, kWrites | kStream},
    {"UpdateStream", UpdateStream, kReadWrite, kWrites | kStream},
    {"DescribeStream", DescribeStream, kReadOnly, kStream},
    {"GetClusterMD", GetClusterMD},
    {"DirSetAttr", DirSetAttr, kReadWrite, kWrites},
    {"CreateTable", CreateTable, kReadWrite, kWrites},
    {"SetTable", SetTable, kReadWrite, kWrites},
    {"CreateIndex", CreateIndex, kReadWrite, kWrites},
    {"DropIndex", DropIndex, kReadWrite, kWrites},
    {"DropTable", DropTable, kReadWrite, kWrites},
    {"ListDropped", ListDropped},
    {"UndropTable", UndropTable, kReadWrite, kWrites},
    {"CopyTable", CopyTable, kReadWrite, kWrites},
    {"DeleteRows", DeleteRows, kReadWrite, kWrites | kScans},
    {"Rename", Rename, kReadWrite, kWrites | kNamesItem},
    {"StageTable", StageTable, kReadWrite, kWrites},
    {"CreateContainer", CreateContainer, kAdmin, kWrites},
    {"DeleteContainer", DeleteContainer, kAdmin, kWrites},
    {"DescribeTable", DescribeTable},
    {"ListTables", ListTables, kReadOnly, kScans},
    {"MeasureTable", MeasureTable, kReadOnly, kScans},
    {"SplitRegion", SplitRegion, kReadWrite, kWrites},
    {"MergeRegions", MergeRegions, kReadWrite, kWrites},
    {"Query", Query, kReadOnly, kScans},
    {"PlanQuery", PlanQuery},
    {"WriteRows", WriteRows, kReadWrite, kWrites},
    {"GetSchema", GetSchema},
    {"SetSchema", SetSchema, kReadWrite, kWrites},
    {"MergeSchema", MergeSchema, kReadWrite, kWrites},
    {"InferSchema", InferSchema, kReadOnly, kWrites | kScans},
    {"GetStatus", GetStatus, kReadOnly, kNamesItem},
    {"ListStatus", ListStatus},
    {"SetStatus", SetStatus, kReadWrite, kWrites | kNamesItem},
    {"Create", Create, kReadWrite, kWrites | kNamesItem},
    {"Truncate", Truncate, kReadWrite, kWrites | kNamesItem},
    {"BackupTable", nullptr, kBackup, kScans, BackupTable},
    {"RestoreTable", nullptr, kReadWrite, kWrites | kScans, RestoreTable},
    {"VerifyBackup", nullptr, kBackup, kOfKey | kScans, VerifyBackup},
    {"ConfirmBackup", ConfirmBackup, kBackup, kWholeStore | kWrites},
    {"CreateKey", CreateKey, kAdmin, kWholeStore | kWrites},
    {"ListKeys", ListKeys, kAdmin, kWholeStore},
    {"DescribeKey", DescribeKey, kBackup, kOfKey},
    {"RevokeKey", RevokeKey, kAdmin, kWholeStore | kWrites},
};

// Calls that only V3IO's vendor used.
constexpr std::string_view kUnsupported[] = {"PutChunk", "ObjectSet", "OosRun"};

Result<const Route*> FindFunction(std::string_view name) {
  const std::span<const Route> functions = AllRoutes().subspan(kPlainRoutes);
  const auto found = std::ranges::find(functions, name, &Route::name);
  if (found != functions.end()) return &*found;
  if (std::ranges::find(kUnsupported, name) != std::end(kUnsupported)) {
    return Fail(Code::kNotImplemented, "Sheaf has tables, streams and objects, and no {}", name);
  }
  std::string names;
  for (const Route& function : functions) {
    names.append(names.empty() ? "" : ", ").append(function.name);
  }
  return Invalid("X-v3io-function {} is unknown; the functions are {}", Quote(name), names);
}

}  // namespace

std::span<const Route> AllRoutes() { return kRoutes; }

const Route& RouteOf(Plain plain) { return kRoutes[static_cast<std::size_t>(plain)]; }

Result<const Route*> FindRoute(const http::Request& request) {
  std::string_view target = request.target;
  switch (request.method) {
    case http::Method::kPut:
    case http::Method::kPost: {
      const auto name = request.Header("x-v3io-function");
      return name ? FindFunction(*name) : &RouteOf(Plain::kPutObject);
    }
    case http::Method::kGet:
    case http::Method::kHead: {
      const std::string_view path = TakeUntil(target, '?');
      if (path == "/_/health") return &RouteOf(Plain::kHealth);
      if (path == "/_/metrics") return &RouteOf(Plain::kMetrics);
      if (IsConsolePath(path)) return &RouteOf(Plain::kConsole);
      if (request.method == http::Method::kHead) return &RouteOf(Plain::kHeadObject);
      return &RouteOf(path == "/_/backup" ? Plain::kBackup : Plain::kGetObject);
    }
    case http::Method::kDelete: return &RouteOf(Plain::kDeleteObject);
    case http::Method::kOther: break;
  }
  return Invalid("the method {} is not one of GET, HEAD, PUT, POST and DELETE",
                 Quote(request.other_method));
}

}  // namespace sheaf::v3io
