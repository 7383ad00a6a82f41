#include "store/store.h"

#include <algorithm>

#include "base/bytes.h"
#include "store/catalog/catalog.h"
#include "store/state.h"

namespace sheaf::store {

Store::Store(engine::Engine& engine, const Options& options)
    : engine_(engine), options_(options), state_(std::make_unique<StoreState>()) {}

Store::~Store() = default;

Result<std::unique_ptr<Store>> Store::Open(engine::Engine& engine, const Options& options) {
  std::unique_ptr<Store> store(new Store(engine, options));
  Session session(*store, engine::SessionMode::kBlocking);
  SHEAF_TRY(ChangeCatalog(session, {ContainersGroup()}, [](CatalogWriter& catalog) -> Status {
    SHEAF_TRY(RequireRestored(catalog.transaction()));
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

Session::Session(Store& store, engine::SessionMode mode, WaitObserver* waits)
    : store_(store),
      mode_(mode),
      state_(std::make_unique<SessionState>()),
      engine_(KeepingImages(store.engine().OpenSession(mode, &state_->waits), store.engine(),
                            store.state().moments)) {
  state_->waits.next = waits;
  state_->changes = ChangeRecorder(/*spreads=*/store.engine().is_shared());
}

Session::~Session() = default;

engine::Ticket Session::TakeTicket() {
  return std::max(std::exchange(state_->ticket, 0), engine_->TakeTicket());
}

WaitObserver* Session::waits() const { return state_->waits.next; }

void Session::SetMemory(MemoryReservation* memory) { state_->memory = ItemMemory(memory); }

void Session::Recycle() {
  sheaf::Recycle(state_->item.record);
  sheaf::Recycle(state_->attributes);
  sheaf::Recycle(state_->record);
  sheaf::Recycle(state_->chunk);
  if (state_->merged.capacity() > 1024) std::vector<Attribute>().swap(state_->merged);
  state_->reader_keys.Recycle();
  state_->writer_keys.Recycle();
  state_->index_upkeep.Recycle();
  state_->changes.Recycle();
  state_->memory.Release();
}

Status Session::RequireFormat(int format) const {
  if (store_.engine().format() >= format) return {};
  SHEAF_TRY(RequireBlocking());
  return store_.engine().RaiseFormat(format);
}

}  // namespace sheaf::store
