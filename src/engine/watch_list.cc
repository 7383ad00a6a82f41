#include "engine/watch_list.h"

#include <algorithm>

namespace sheaf::engine {

// The list's mutex guards all of it, so no callback runs once its watch has been destroyed.
class WatchList::Entry final : public Watch {
 public:
  Entry(WatchList& list, std::uint64_t number, std::uint64_t parts) : list_(list), parts_(parts) {
    const std::lock_guard lock(list_.mutex_);
    place_ = list_.entries_.emplace(number, this);
    ++list_.size_;
  }
  Entry(const Entry&) = delete;
  ~Entry() override {
    const std::lock_guard lock(list_.mutex_);
    if (!has_fired_) Unlist();
  }

  void WhenFired(std::function<void()> then) override {
    const std::lock_guard lock(list_.mutex_);
    then_ = std::move(then);
    if (has_fired_) then_();
  }

  std::uint64_t parts() const { return parts_; }

  void Fire() {
    Unlist();
    has_fired_ = true;
    if (then_) then_();
  }

 private:
  void Unlist() {
    list_.entries_.erase(place_);
    --list_.size_;
  }

  WatchList& list_;
  const std::uint64_t parts_;
  Entries::iterator place_;
  bool has_fired_ = false;
  std::function<void()> then_;
};

std::unique_ptr<Watch> WatchList::Add(std::uint64_t number, std::uint64_t parts) {
  return std::make_unique<Entry>(*this, number, parts);
}

void WatchList::Fire(const Topic& topic) {
  FireAmong(topic.id, topic.id,
            [&](std::uint64_t, std::uint64_t parts) { return (parts & topic.parts) != 0; });
}

void WatchList::FireUpTo(std::uint64_t number) {
  FireAmong(0, number, [](std::uint64_t, std::uint64_t) { return true; });
}

void WatchList::FireIf(absl::FunctionRef<bool(std::uint64_t)> is_due) {
  FireAmong(0, UINT64_MAX, [&](std::uint64_t number, std::uint64_t) { return is_due(number); });
}

void WatchList::FireAmong(std::uint64_t first, std::uint64_t last,
                          absl::FunctionRef<bool(std::uint64_t, std::uint64_t)> is_due) {
  if (empty()) return;
  const std::lock_guard lock(mutex_);
  for (auto next = entries_.lower_bound(first); next != entries_.end() && next->first <= last;) {
    const auto [number, entry] = *next++;
    if (is_due(number, entry->parts())) entry->Fire();
  }
}

void MergeTopic(std::vector<Topic>& topics, const Topic& topic) {
  const auto known = std::ranges::find(topics, topic.id, &Topic::id);
  if (known == topics.end()) {
    topics.push_back(topic);
  } else {
    known->parts |= topic.parts;
  }
}

}  // namespace sheaf::engine
