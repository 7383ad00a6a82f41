#include "store/items/edit.h"

#include "base/text.h"
#include "store/catalog/directory.h"
#include "store/items/row_identity.h"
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

Edit::Edit(Session& session, engine::Transaction& transaction, EditLocks& locks)
    : session_(session),
      transaction_(transaction),
      committer_(session, transaction, locks),
      item_(session.state().item),
      now_(session.store().Now()) {}

Status Edit::Prefetch(std::size_t count, ItemAt item_at) {
  SessionState& state = session_.state();
  return transaction_.Prefetch(count, [&](std::size_t index) {
    const auto [table, item] = item_at(index);
    const bool has_key = table != nullptr && table->exists() &&
                         table->Locate(item, state.other_key, state.other_name);
    return has_key ? state.other_key.bytes() : std::string_view();
  });
}

Result<const ItemView*> Edit::Load(const Table& table, const ItemRef& item) {
  SHEAF_TRY(LoadStored(table, item));
  return Completed(table);
}

Result<const ItemView*> Edit::LoadStored(const Table& table, const ItemRef& item) {
  ItemName& name = session_.state().name;
  SHEAF_TRY(table.Locate(item, item_.key, name));
  name.ShowIn(item_.view);
  if (!table.exists()) {
    item_.record.clear();
    item_.live = false;
    return nullptr;
  }
  item_.view.directory_inode = InodeOfDirectory(table.id);
  const auto admit = [this](std::size_t bytes) { return committer_.AdmitRecord(bytes); };
  SHEAF_TRY(LoadItem(transaction_, now_, admit, item_));
  NoteRead(item_.record.size());
  const KeyRule& rule = table.definition.key_rule();
  if (!item_.live) {
    SHEAF_TRY(table.CheckMissing(item, name));
  } else if (name.has_keys && !rule.is_declared()) {
    SHEAF_TRY(CheckSameRow(rule, name, *Completed(table)));
  }
  return item_.IfLive();
}

const ItemView* Edit::Completed(const Table& table) {
  const KeyRule& rule = table.definition.key_rule();
  if (!item_.live || !rule.derives_attributes()) return item_.IfLive();
  SessionState& state = session_.state();
  state.reader_keys.Complete(rule, state.completed = item_.view);
  return &state.completed;
}

Result<bool> Edit::Test(const Write& write, const ItemView* item) const {
  // Each expression's work is bounded, but a request may have thousands.
  if (write.condition != nullptr || write.update != nullptr) {
    SHEAF_TRY(session_.CheckCancellation());
  }
  return write.condition != nullptr ? write.condition->Test(item) : true;
}

Status Edit::CheckFileName(std::string_view name) const {
  if (name == item_.view.name) return {};
  return Invalid(
      "the table reads the name {} as the key of {}; use that name, or one that is no key",
      Quote(name), Quote(item_.view.name));
}

Result<Nanos> Edit::Apply(Table& table, const ItemRef& item, const Write& write) {
  SHEAF_TRY(LoadStored(table, item));
  return ApplyToCurrent(table, write);
}

Result<Nanos> Edit::ApplyToCurrent(Table& table, const Write& write) {
  const ItemView* const stored = item_.IfLive();
  if (write.is_row) SHEAF_TRY(table.RequireInnermost());
  const bool has_keys = table.definition.key_rule().is_declared() || session_.state().name.has_keys;
  const bool reads_keys =
      has_keys || write.condition != nullptr || write.update != nullptr || !write.identity.empty();
  const ItemView* const seen = reads_keys ? Completed(table) : stored;
  // A named table's schema may be mistaken, so a write by name keeps what is stored.
  const ItemView* const old = has_keys ? seen : stored;
  if (old != nullptr && !write.identity.empty()) SHEAF_TRY(CheckSameRow(write.identity, *seen));
  if (old != nullptr && write.mode == Write::Mode::kCreate) return Fail(Code::kItemExists);
  const expr::Update* update = write.update;
  SHEAF_ASSIGN(const bool holds, Test(write, seen));
  if (!holds) {
    if (write.alternate == nullptr) return Fail(Code::kConditionFailed);
    update = write.alternate;
  }
  if (write.kind == Write::Kind::kDelete) {
    SHEAF_TRY(committer_.Commit(table, item_, nullptr, Cause::kWrite));
    return 0;
  }
  SHEAF_TRY(Encode(write, update, seen, old));
  NewImage image{old != nullptr ? old->header : ItemHeader(), session_.state().attributes};
  image.header.set_times.reset();
  if (write.mode == Write::Mode::kReplace && !write.keeps_expiry) {
    image.header.expires = 0;
    image.header.explicit_expiry = false;
  }
  if (has_keys) {
    const bool keeps = old != nullptr && write.mode != Write::Mode::kReplace;
    const bool was_row = old == nullptr || old->attributes.size() != 0;
    if (was_row || !image.attributes.empty()) {
      SHEAF_TRY(ConformToKeys(table, image, keeps ? &old->attributes : nullptr,
                              KeyAttributes::Conflict::kRefuse));
    }
  }
  return Save(table, image, write.time_to_live);
}

Status Edit::ConformToKeys(const Table& table, NewImage& image, const AttributesView* kept,
                           KeyAttributes::Conflict conflict) {
  SessionState& state = session_.state();
  const KeyRule& rule = table.definition.key_rule();
  if (rule.is_declared()) SHEAF_TRY(table.RequireInnermost());
  if (!state.name.has_keys) {
    const Status parsed = ParseDeclaredName(rule, state.name.text, state.name.values);
    return Invalid("{} is no key of the declared table {}, so it can only be a file: {}",
                   Quote(state.name.text), Quote(table.path.text()), parsed.error().detail);
  }
  SHEAF_ASSIGN(image.attributes,
               state.writer_keys.Conform(rule, state.name, image.attributes, kept, conflict));
  return {};
}

Status Edit::Encode(const Write& write, const expr::Update* update, const ItemView* seen,
                    const ItemView* old) {
  SessionState& state = session_.state();
  const bool replaces = write.mode == Write::Mode::kReplace;
  if (write.kind == Write::Kind::kUpdate) {
    return update->Apply(seen, replaces ? expr::Update::Others::kDrop : expr::Update::Others::kKeep,
                         write.attributes, state.attributes, old);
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
  } else if (table.definition.time_to_live && !IsSchemaFile(item_.view.name) && !header.shard) {
    const Nanos by_default = ExpiryAfter(now_, *table.definition.time_to_live);
    if (!header.explicit_expiry || ExpiresLater(by_default, header.expires)) {
      header.expires = by_default;
      header.explicit_expiry = false;
    }
  }
  SHEAF_ASSIGN(const Change change, committer_.Commit(table, item_, &image, Cause::kWrite));
  return change.stamp;
}

Status Edit::Move(Table& from, const ItemRef& item, Table& to, const ItemRef& new_item) {
  SHEAF_ASSIGN(const ItemView* const source, LoadStored(from, item));
  if (source == nullptr) return Fail(Code::kNotFound);
  StoredItem moved{.key = item_.key, .record = item_.record, .live = true};
  SHEAF_TRY(DecodeRecord(moved.record, moved.view));
  const std::string old_name(source->name);
  moved.view.name = old_name;
  NewImage image{moved.view.header, moved.view.attributes.encoded()};
  if (image.header.body.inode != 0) image.header.set_times = image.header.Times();

  // The arrival goes first, since only it can be refused.
  SHEAF_TRY(LoadStored(to, new_item));
  const bool is_file = image.header.body.inode != 0 && image.attributes.empty();
  if (is_file && new_item.keys.empty()) SHEAF_TRY(CheckFileName(new_item.name));
  if ((to.definition.key_rule().is_declared() || session_.state().name.has_keys) && !is_file) {
    SHEAF_TRY(ConformToKeys(to, image, nullptr, KeyAttributes::Conflict::kReplace));
  }
  SHEAF_TRY(committer_.Commit(to, item_, &image, Cause::kMove));
  if (moved.key.bytes() != item_.key.bytes()) {
    SHEAF_TRY(committer_.Commit(from, moved, nullptr, Cause::kMove));
  }
  return {};
}

}  // namespace sheaf::store
