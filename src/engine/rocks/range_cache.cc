#include "engine/rocks/range_cache.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/hash.h"
#include "engine/rocks/cursors.h"

namespace sheaf::engine::rocks {
namespace {

constexpr std::uint32_t kRevisitsPerEviction = 16;

// Includes the index, and the allocator's rounding.
std::size_t ChargeOf(const Run& run) {
  return (run.bytes.size() + run.starts.size() * sizeof(std::uint32_t) + run.range.begin.size() +
          run.range.end.size() + 256) *
         9 / 8;
}

}  // namespace

Reach ReachOf(const KeyRange& range) {
  return SoleGroupOf(range).empty() ? Reach::kManyGroups : Reach::kOneGroup;
}

RangeCache::Change::Change(RangeCache& cache, const PendingWrites& writes)
    : cache_(cache), writes_(&writes) {
  const std::lock_guard lock(cache.mutex_);
  cache.changes_.push_back(this);
  if (cache.runs_.empty()) return;
  const std::size_t used_before = cache.used_bytes_;
  for (const auto& [key, write] : writes) {
    const auto entry = cache.runs_.upper_bound(key);
    if (entry != cache.runs_.end() && entry->second.run->range.Contains(key)) cache.Remove(entry);
  }
  if (cache.used_bytes_ != used_before) cache.rows_.LendBudget(cache.used_bytes_);
}

RangeCache::Change::Change(RangeCache& cache, const KeyRange& dropped) : cache_(cache) {
  const std::lock_guard lock(cache.mutex_);
  cache.changes_.push_back(this);
  auto entry = cache.runs_.upper_bound(dropped.begin);
  while (entry != cache.runs_.end() && entry->second.run->range.begin < dropped.end) {
    entry = cache.Remove(entry);
  }
  cache.rows_.LendBudget(cache.used_bytes_);
}

RangeCache::Change::~Change() {
  const std::lock_guard lock(cache_.mutex_);
  std::erase(cache_.changes_, this);
  if (ticket_ == 0) return;
  const Ticket ticket = std::max(ticket_, cache_.recent_[cache_.newest_].ticket);
  if (writes_ == nullptr) {
    cache_.forgotten_ = std::max(cache_.forgotten_, ticket);
    return;
  }
  for (const auto& [key, write] : *writes_) {
    cache_.newest_ = (cache_.newest_ + 1) % cache_.recent_.size();
    Written& oldest = cache_.recent_[cache_.newest_];
    cache_.forgotten_ = std::max(cache_.forgotten_, std::exchange(oldest.ticket, ticket));
    oldest.key.assign(key);
  }
}

bool RangeCache::Change::Touches(const KeyRange& range) const {
  if (writes_ == nullptr) return true;
  const auto write = writes_->lower_bound(std::string_view(range.begin));
  return write != writes_->end() && range.Contains(write->first);
}

std::shared_ptr<const Run> RangeCache::Find(std::string_view key, Ticket snapshot,
                                            std::string& gap_end, Reach reach) {
  Lock lock(mutex_);
  const auto found = runs_.upper_bound(key);
  if (found == runs_.end()) return nullptr;
  Entry& entry = found->second;
  const KeyRange& range = entry.run->range;
  const bool holds_key = range.begin <= key;
  if (holds_key && entry.run->as_of <= snapshot) return Use(entry, reach, lock);
  gap_end = std::min(gap_end, holds_key ? range.end : range.begin);
  return nullptr;
}

std::shared_ptr<const Run> RangeCache::FindBelow(std::string_view bound, Ticket snapshot,
                                                 std::string& gap_begin, Reach reach) {
  Lock lock(mutex_);
  const auto found = runs_.lower_bound(bound);
  if (found != runs_.end() && found->second.run->range.begin < bound) {
    Entry& entry = found->second;
    if (entry.run->as_of <= snapshot) return Use(entry, reach, lock);
    gap_begin = std::max(gap_begin, entry.run->range.begin);
  } else if (found != runs_.begin()) {
    gap_begin = std::max(gap_begin, std::prev(found)->second.run->range.end);
  }
  return nullptr;
}

std::shared_ptr<const Run> RangeCache::Use(Entry& entry, Reach reach, Lock& lock) {
  entry.was_used = true;
  std::shared_ptr<const Run> cached = entry.run;
  if (!cached->is_compressed()) {
    if (reach == Reach::kOneGroup) compressible_.erase(cached->range.end);
    return cached;
  }
  lock.unlock();
  std::shared_ptr<const Run> plain = Decompress(*cached);
  if (reach == Reach::kOneGroup && Wants(cached->range.begin)) {
    lock.lock();
    Replace(cached, plain);
  }
  return plain;
}

bool RangeCache::Wants(std::string_view key) {
  const std::uint64_t hash = Hash(key);
  const auto mark = static_cast<std::uint16_t>(hash >> 48);
  std::atomic<std::uint64_t>& slot = visited_[hash % visited_.size()];
  const std::uint64_t marks = slot.load(std::memory_order_relaxed);
  if (std::ranges::count(std::bit_cast<std::array<std::uint16_t, 4>>(marks), mark) == 0) {
    slot.store(marks << 16 | mark, std::memory_order_relaxed);
    return false;
  }
  return !IsFull() || ++revisits_while_full_ % kRevisitsPerEviction == 0;
}

bool RangeCache::IsFull() {
  const std::lock_guard lock(mutex_);
  return used_bytes_ > budget_ - budget_ / 16 && compressible_.empty();
}

void RangeCache::Offer(const Run& run, Reach reach) {
  const std::size_t charge = ChargeOf(run);
  if (charge > budget_) return;
  Lock lock(mutex_);
  const bool has_room = CompressFor(charge, lock);
  lock.unlock();
  const bool is_wide = reach == Reach::kManyGroups;
  std::shared_ptr<const Run> copy = is_wide && !has_room ? Compress(run) : nullptr;
  if (!copy) copy = std::make_shared<const Run>(run);

  lock.lock();
  const auto next = runs_.upper_bound(run.range.begin);
  if (next != runs_.end() && next->second.run->range.begin < run.range.end) return;
  if (!IsCurrent(run)) return;
  if (is_wide && has_room) compressible_.insert(copy->range.end);
  Insert(std::move(copy));
}

bool RangeCache::CompressFor(std::size_t charge, Lock& lock) {
  while (used_bytes_ + charge > budget_) {
    if (compressible_.empty()) return false;
    const std::shared_ptr<const Run> plain = runs_.at(*compressible_.begin()).run;
    compressible_.erase(compressible_.begin());
    lock.unlock();
    std::shared_ptr<const Run> compressed = Compress(*plain);
    lock.lock();
    if (compressed) Replace(plain, std::move(compressed));
  }
  return true;
}

void RangeCache::Replace(const std::shared_ptr<const Run>& old, std::shared_ptr<const Run> run) {
  const auto entry = runs_.find(old->range.end);
  if (entry == runs_.end() || entry->second.run != old || ChargeOf(*run) > budget_) return;
  Remove(entry);
  Insert(std::move(run));
}

void RangeCache::Insert(std::shared_ptr<const Run> run) {
  const std::size_t charge = ChargeOf(*run);
  // The hand gives a run that was used since its last round a second chance.
  while (used_bytes_ + charge > budget_) {
    if (eviction_hand_ == runs_.end()) eviction_hand_ = runs_.begin();
    if (std::exchange(eviction_hand_->second.was_used, false)) {
      ++eviction_hand_;
    } else {
      Remove(eviction_hand_);
    }
  }
  used_bytes_ += charge;
  const std::string_view end = run->range.end;
  runs_.emplace(end, Entry{std::move(run)});
  rows_.LendBudget(used_bytes_);
}

bool RangeCache::IsCurrent(const Run& run) const {
  if (forgotten_ > run.as_of) return false;
  for (std::size_t age = 0; age < recent_.size(); ++age) {
    const Written& written = recent_[(newest_ + recent_.size() - age) % recent_.size()];
    if (written.ticket <= run.as_of) break;
    if (run.range.Contains(written.key)) return false;
  }
  return std::ranges::none_of(changes_, [&](const Change* it) { return it->Touches(run.range); });
}

RangeCache::Runs::iterator RangeCache::Remove(Runs::iterator entry) {
  used_bytes_ -= ChargeOf(*entry->second.run);
  compressible_.erase(entry->first);
  if (entry == eviction_hand_) ++eviction_hand_;
  return runs_.erase(entry);
}

}  // namespace sheaf::engine::rocks
