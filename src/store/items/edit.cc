#include "store/items/edit.h"

#include "store/catalog/directory.h"
#include "store/state.h"

namespace sheaf::store {
namespace {

// In these two, 0 stands for never.
Nanos ExpiryAfter(Nanos now, std::int64_t seconds) {
  return seconds == 0 ? 0 : now + seconds * kNanosPerSecond;
}
bool ExpiresLater(Nanos expiry, Nanos other) {
  return other != 0 && (expiry == 0 || expiry > other);
}

}  // namespace

Edit::Edit(Session& session, engine::Transaction& transaction, CatalogAccess& catalog)
    : session_(session),
      transaction_(transaction),
      committer_(session, transaction, catalog),
      item_(session.state().item),
      now_(session.store().Now()) {}

Status Edit::Prefetch(std::size_t count, ItemAt item_at) {
  ItemKey& key = session_.state().prefetched_key;
  return transaction_.Prefetch(count, [&](std::size_t index) {
    const auto [table, name] = item_at(index);
    if (table == nullptr || !table->exists()) return std::string_view();
    table->codec().SetKey(name, key);
    return key.bytes();
  });
}

Result<const ItemView*> Edit::Load(const Table& table, std::string_view name) {
  table.codec().SetName(name, item_.view);
  if (!table.exists()) {
    item_.key.Clear();
    item_.record.clear();
    item_.live = false;
    return nullptr;
  }
  item_.view.directory_inode = InodeOfDirectory(table.id);
  table.codec().SetKey(name, item_.key);
  const auto admit = [this](std::size_t bytes) { return committer_.AdmitRecord(bytes); };
  SHEAF_TRY(LoadItem(transaction_, now_, admit, item_));
  NoteRead(item_.record.size());
  return item_.IfLive();
}

Result<bool> Edit::Test(const Write& write, const ItemView* item) const {
  // Each expression's work is bounded, but a request may have thousands.
  if (write.condition != nullptr || write.update != nullptr) {
    SHEAF_TRY(session_.CheckCancellation());
  }
  return write.condition != nullptr ? write.condition->Test(item) : true;
}

Result<Nanos> Edit::Apply(Table& table, std::string_view name, const Write& write) {
  SHEAF_ASSIGN(const ItemView* const old, Load(table, name));
  if (old != nullptr && write.mode == Write::Mode::kCreate) return Fail(Code::kItemExists);
  const expr::Update* update = write.update;
  SHEAF_ASSIGN(const bool holds, Test(write, old));
  if (!holds) {
    if (write.alternate == nullptr) return Fail(Code::kConditionFailed);
    update = write.alternate;
  }
  if (write.kind == Write::Kind::kDelete) {
    SHEAF_TRY(committer_.Commit(table, item_, nullptr, Cause::kWrite));
    return 0;
  }
  SHEAF_TRY(Encode(write, update, old));
  NewImage image{old != nullptr ? old->header : ItemHeader(), session_.state().attributes};
  image.header.set_times.reset();
  if (write.mode == Write::Mode::kReplace) {
    image.header.expires = 0;
    image.header.explicit_expiry = false;
  }
  return Save(table, image, write.time_to_live);
}

Status Edit::Encode(const Write& write, const expr::Update* update, const ItemView* old) {
  SessionState& state = session_.state();
  const bool replaces = write.mode == Write::Mode::kReplace;
  if (write.kind == Write::Kind::kUpdate) {
    return update->Apply(old, replaces ? expr::Update::Others::kDrop : expr::Update::Others::kKeep,
                         write.attributes, state.attributes);
  }
  if (replaces || old == nullptr) return EncodeAttributes(write.attributes, state.attributes);
  MergeAttributes(old->attributes, write.attributes, {}, state.merged);
  return EncodeAttributes(state.merged, state.attributes);
}

Result<Nanos> Edit::Save(Table& table, NewImage image, std::optional<std::int64_t> time_to_live) {
  ItemHeader& header = image.header;
  if (time_to_live) {
    SHEAF_TRY(session_.RequireFormat(2));
    header.expires = ExpiryAfter(now_, *time_to_live);
    header.explicit_expiry = true;
  } else if (table.definition.time_to_live && !IsSchemaFile(item_.view.name)) {
    const Nanos by_default = ExpiryAfter(now_, *table.definition.time_to_live);
    if (!header.explicit_expiry || ExpiresLater(by_default, header.expires)) {
      header.expires = by_default;
      header.explicit_expiry = false;
    }
  }
  SHEAF_ASSIGN(const Change change, committer_.Commit(table, item_, &image, Cause::kWrite));
  return change.stamp;
}

Status Edit::Move(Table& from, std::string_view name, Table& to, std::string_view new_name) {
  SHEAF_ASSIGN(const ItemView* const source, Load(from, name));
  if (source == nullptr) return Fail(Code::kNotFound);
  StoredItem moved{.key = item_.key, .record = item_.record};
  SHEAF_TRY(DecodeRecord(moved.record, moved.view));
  NewImage image{moved.view.header, moved.view.attributes.encoded()};
  if (image.header.body.inode != 0) image.header.set_times = image.header.Times();

  // The arrival goes first, since only it can be refused.
  SHEAF_TRY(Load(to, new_name));
  SHEAF_TRY(committer_.Commit(to, item_, &image, Cause::kMove));
  if (moved.key.bytes() != item_.key.bytes()) {
    SHEAF_TRY(committer_.Commit(from, moved, nullptr, Cause::kMove));
  }
  return {};
}

}  // namespace sheaf::store
