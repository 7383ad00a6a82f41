#include "store/moments/moment_list.h"

#include <algorithm>

#include "base/bytes.h"
#include "store/keys/catalog_keys.h"
#include "store/keys/keys.h"

namespace sheaf::store {

bool ListedMoment::Covers(std::string_view key) const {
  const auto range = std::ranges::upper_bound(ranges, key, std::less<>(), &engine::KeyRange::end);
  return range != ranges.end() && range->begin <= key;
}

bool ListedMoment::Overlaps(const engine::KeyRange& range) const {
  return std::ranges::any_of(ranges, [&](const engine::KeyRange& kept) {
    return kept.begin < range.end && range.begin < kept.end;
  });
}

std::string MomentListKey() { return Group(Space::kMeta, 0, kMomentsLabel); }

Result<MomentList> ReadMomentList(engine::PointReader& reader) {
  std::string row;
  SHEAF_TRY(reader.Get(MomentListKey(), row));
  MomentList moments;
  ByteReader fields(row);
  while (!fields.rest().empty()) {
    ListedMoment& moment = moments.emplace_back();
    moment.id = fields.Little<Nanos>();
    moment.owner = fields.Little<engine::ProcessId>();
    moment.has_ended = fields.Byte() != 0;
    for (std::uint64_t count = fields.Varint(); count > 0 && fields.ok(); --count) {
      moment.ranges.push_back({std::string(fields.Sized()), std::string(fields.Sized())});
    }
  }
  if (!fields.ok()) return Fail(Code::kStorage, "the list of moments is damaged");
  return moments;
}

void PutMomentList(engine::Transaction& transaction, const MomentList& moments) {
  if (moments.empty()) return transaction.Delete(MomentListKey());
  std::string row;
  for (const ListedMoment& moment : moments) {
    AppendLittle(row, moment.id);
    AppendLittle(row, moment.owner);
    AppendLittle(row, moment.has_ended);
    AppendVarint(row, moment.ranges.size());
    for (const auto& [begin, end] : moment.ranges) {
      AppendSized(row, begin);
      AppendSized(row, end);
    }
  }
  transaction.Put(MomentListKey(), row);
}

Result<std::shared_ptr<const MomentList>> KnownMoments::ListAt(std::uint64_t epoch,
                                                               engine::Session& session) {
  {
    const std::lock_guard lock(mutex_);
    if (list_ != nullptr && epoch_ >= epoch) return list_;
  }
  SHEAF_ASSIGN(MomentList read, ReadMomentList(session));
  const std::lock_guard lock(mutex_);
  if (list_ == nullptr || epoch_ < epoch) {
    list_ = std::make_shared<const MomentList>(std::move(read));
    epoch_ = epoch;
  }
  return list_;
}

void KnownMoments::AddOwn(Nanos moment) {
  const std::lock_guard lock(mutex_);
  own_.insert(moment);
}

void KnownMoments::RemoveOwn(Nanos moment) {
  const std::lock_guard lock(mutex_);
  own_.erase(moment);
}

bool KnownMoments::IsOwn(Nanos moment) const {
  const std::lock_guard lock(mutex_);
  return own_.contains(moment);
}

}  // namespace sheaf::store
