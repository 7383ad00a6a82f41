#include "store/catalog/alteration.h"

#include <algorithm>

#include "store/access/audit_trail.h"
#include "store/catalog/directories.h"
#include "store/catalog/directory_change.h"
#include "store/changes/feed_settings.h"
#include "store/index/indexes.h"
#include "store/index/redefinition.h"
#include "store/state.h"

namespace sheaf::store {
namespace {

std::string SummaryOf(const TableAlteration& alteration) {
  std::string text;
  const auto add = [&](std::string_view what, std::string_view name = {}) {
    text.append(text.empty() ? "" : ", ").append(what).append(name);
  };
  for (const std::string& name : alteration.dropped_indexes) add("drop index ", name);
  for (const IndexDef& index : alteration.new_indexes) add("create index ", index.name);
  if (alteration.closes_feed || alteration.new_feed) add("change feed");
  if (alteration.properties) add("properties");
  return text;
}

}  // namespace

Status ApplyAlteration(CatalogWriter& catalog, DirectoryEntry& entry,
                       const TableAlteration& alteration, bool is_empty) {
  Directory& directory = entry.directory;
  const auto remove = [&](std::string_view name) {
    const std::span<const IndexDef> indexes = directory.definition.all_indexes();
    const auto found = std::ranges::find(indexes, name, &IndexDef::name);
    if (found != indexes.end()) RemoveIndex(catalog, directory, found->id);
  };
  for (const std::string& name : alteration.dropped_indexes) remove(name);
  for (IndexDef index : alteration.new_indexes) {
    SHEAF_TRY(CheckIndexDef(index));
    // One that has failed may still have the name.
    remove(index.name);
    index.state = is_empty ? IndexDef::State::kReady : IndexDef::State::kBuilding;
    SHEAF_TRY(AddIndex(catalog, directory, std::move(index)));
  }
  if (alteration.closes_feed) SHEAF_TRY(CloseFeed(catalog.transaction(), directory));
  if (alteration.new_feed) {
    SHEAF_TRY(ApplyFeed(catalog.transaction(), directory, alteration.new_feed));
  }
  if (const std::optional<TableProperties>& properties = alteration.properties) {
    directory.definition.properties =
        properties == TableProperties() ? nullptr : std::make_shared<TableProperties>(*properties);
    if (!properties->expiry_attribute.empty()) directory.holds |= kHoldsExpiring;
  }
  return {};
}

Status AlterTable(Session& session, PathView path,
                  absl::FunctionRef<Result<TableAlteration>(const Table&)> decide) {
  SHEAF_TRY(session.RequireBlocking());
  // Closing the gate holds up every request, so what is sure to fail does not get that far.
  SHEAF_ASSIGN(Table before, GetTable(session, path));
  SHEAF_TRY(decide(before));
  TableDef after;
  std::string changes;
  Status altered = ChangeAlone(session, path, Needs::kAnyDirectory,
                               [&](CatalogWriter& catalog, DirectoryEntry entry) -> Status {
                                 before = static_cast<const Table&>(entry);
                                 SHEAF_ASSIGN(const TableAlteration alteration, decide(before));
                                 changes = SummaryOf(alteration);
                                 SHEAF_TRY(ApplyAlteration(catalog, entry, alteration, false));
                                 catalog.Save(entry);
                                 after = entry.directory.definition;
                                 return session.RequireFormat(2);
                               });
  SHEAF_TRY(Audited(session, std::move(altered),
                    {.action = "redefine", .target = path.text(), .detail = changes}));
  const std::string_view attribute = after.expiry_attribute();
  if (!attribute.empty() && attribute != before.definition.expiry_attribute()) {
    session.store().state().backlog.AddExpiry(
        {session.store().Now(), RangeOf(Space::kItems, before.id)});
  }
  for (const IndexDef& index : after.all_indexes()) {
    if (before.definition.FindIndex(index.id) == nullptr) {
      BeginIndexBuild(session, path, before.id, index.id);
    }
  }
  return {};
}

}  // namespace sheaf::store
