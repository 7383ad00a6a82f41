#pragma once

#include <cstdint>
#include <memory>

#include "store/catalog/detached.h"

// A table that is filled where no request can see it, and then appears whole or not at all.
// copy/table_builder.h fills it.
namespace sheaf::store {

struct HiddenTable {
  Path path;  // Where it is to appear. That name is not reserved meanwhile.
  std::uint64_t id = 0;
  Nanos since = 0;
};

// kInvalidArgument for a container, and for a partition's name.
Status CheckNameOfTable(PathView path);
// The error for a path at which a table was to appear, and a directory stands: kNotEmpty.
Failure NameTaken(PathView path);

// The next four are for a holder of the directories of the table's container.

// A directory that is not linked yet, with the definition, mode and owner of `like`. Its id, its
// indexes' ids and any feed are new. An index that lacks some of its items is built once it is
// attached, and one that has failed is left out.
Result<Directory> NewDirectoryLike(CatalogWriter& catalog, std::uint64_t container,
                                   const Directory& like);

// Makes one that a job owns, which must publish or discard it.
Result<HiddenTable> AddHiddenTable(Session& session, CatalogWriter& catalog, PathView path,
                                   const Directory& like);
// kGone if it was published or discarded.
Result<Detached> ReadHiddenTable(engine::PointReader& reader, const HiddenTable& table);
// Links it at its path, and creates the parents of that. The caller has also closed the gate.
Status PublishHiddenTable(CatalogWriter& catalog, const HiddenTable& table);

// A hidden table that this process owns. Unless it was published, it is freed soon after this
// object or the process has ended.
class OwnedHiddenTable {
 public:
  // The name must be free now, and again when it is published.
  static Result<std::unique_ptr<OwnedHiddenTable>> Begin(Session& session, PathView path,
                                                         const Directory& like);
  OwnedHiddenTable(const OwnedHiddenTable&) = delete;
  ~OwnedHiddenTable();

  const HiddenTable& table() const { return table_; }
  Status Publish(Session& session);

 private:
  explicit OwnedHiddenTable(Store& store);

  Store& store_;
  const std::uint64_t token_;
  HiddenTable table_;
};

// Discards the hidden tables whose owners have ended.
Status DiscardOrphanedTables(Session& session);

}  // namespace sheaf::store
