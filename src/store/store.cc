#include "store/store.h"

#include "base/bytes.h"
#include "store/catalog/catalog.h"

namespace sheaf::store {

void LiveUploads::Add(std::uint64_t id) {
  const std::lock_guard lock(mutex_);
  ids_.insert(id);
}

void LiveUploads::Remove(std::uint64_t id) {
  const std::lock_guard lock(mutex_);
  ids_.erase(id);
}

bool LiveUploads::Contains(std::uint64_t id) const {
  const std::lock_guard lock(mutex_);
  return ids_.contains(id);
}

Result<std::unique_ptr<Store>> Store::Open(engine::Engine& engine, const Options& options) {
  std::unique_ptr<Store> store(new Store(engine, options));
  Session session(*store, engine::SessionMode::kBlocking);
  SHEAF_TRY(ChangeCatalog(session, {ContainersGroup()}, [](CatalogWriter& catalog) -> Status {
    std::string mark;
    SHEAF_ASSIGN(const bool is_partial, catalog.transaction().Get(RestoreMarkKey(), mark));
    if (is_partial) {
      return Invalid(
          "the store holds part of a backup, because `sheaf restore` has not finished. If that "
          "has stopped, run it again");
    }
    SHEAF_ASSIGN(const bool is_new, catalog.NeverHadContainers());
    if (!is_new) return {};
    for (const std::string_view name : kFirstContainers) {
      SHEAF_TRY(catalog.AddContainer(name));
    }
    return {};
  }));
  session.AwaitDurable();
  return store;
}

void Session::Recycle() {
  sheaf::Recycle(buffers.item.record);
  sheaf::Recycle(buffers.attributes);
  sheaf::Recycle(buffers.record);
  if (buffers.merged.capacity() > 1024) buffers.merged = {};
}

}  // namespace sheaf::store
