#include <set>

#include "cli/commands/commands.h"
#include "cli/commands/store_location.h"
#include "cli/framework/io.h"
#include "store/check/check.h"
#include "terminal/text.h"

namespace sheaf::cli {
namespace {

using store::Finding;

std::string_view RemedyFor(Finding::Kind kind) {
  switch (kind) {
    case Finding::Kind::kDamage:
      return "is damaged. Mend or replace its disk, and restore the latest backup into a new store "
             "with `sheaf restore`. Keep this one: if a server opens it, what is not named above "
             "can be copied out";
    case Finding::Kind::kLeftover:
      return "holds rows that nothing uses. They only take space, and it can be served as it is";
    case Finding::Kind::kMixedTable:
      return "is whole, and can be served as it is, but those tables may hold a row twice. Export "
             "each, and import it into a new table";
    case Finding::Kind::kUnfinishedRestore: break;
  }
  return "holds part of a backup. Run `sheaf restore` again";
}

Status CheckStore(const LocationOptions& options) {
  SHEAF_ASSIGN(const StoreLocation location, StoreLocation::Of(options, "sheaf-data"));
  std::set<Finding::Kind> kinds;
  Status printed;
  const auto report = [&](const Finding& finding) {
    kinds.insert(finding.kind);
    if (printed)
      printed = Print(terminal::EscapeControls(finding.part + ": " + finding.problem) + '\n');
  };
  store::Inventory read;
  SHEAF_TRY(location.Inspect(
      {.on_damage =
           [&](std::string_view part, std::string_view problem) {
             report({Finding::Kind::kDamage, std::string(part), std::string(problem)});
           },
       .on_rows = [&](engine::Reader& rows, engine::ViewControl* view) -> Status {
         SHEAF_ASSIGN(read, store::Check(rows, view, report));
         return {};
       }}));
  SHEAF_TRY(printed);
  if (!kinds.empty()) {
    return Fail(Code::kStorage, "the store in {} {}", location.description(),
                RemedyFor(*kinds.begin()));
  }
  return Print(
      terminal::EscapeControls(fmt::format(
          "The store in {} is whole: {} containers, {} directories, {} "
          "items, and {} bytes in files.{}",
          location.description(), read.containers, read.directories, read.items, read.body_bytes,
          read.spans_snapshots
              ? " The check outlasted MongoDB's snapshot, so it did not look for rows that nothing "
                "uses; for that, raise minSnapshotHistoryWindowInSeconds."
              : "")) +
      '\n');
}

}  // namespace

Command CheckCommand() {
  auto options = std::make_shared<LocationOptions>();
  return {.name = "check",
          .summary = "Verify a store's checksums, catalog, regions and bodies, changing nothing",
          .details =
              "It prints a line for each fault, and then fails. A folder's server must be\n"
              "stopped; a cluster's may go on.",
          .examples = {"sheaf check --data /var/lib/sheaf",
                       "sheaf check --engine mongodb://router:27017/sheaf"},
          .arguments = {{"--data DIR", &options->data, "The store's folder; by default sheaf-data"},
                        {"--engine URI", &options->engine,
                         "Or its MongoDB cluster; also taken from SHEAF_ENGINE"}},
          .run = [options] { return CheckStore(*options); }};
}

}  // namespace sheaf::cli
