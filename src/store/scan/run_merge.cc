#include "store/scan/run_merge.h"

#include <algorithm>

#include "base/hash.h"

namespace sheaf::store {
namespace {

// Puts what comes next on top of a heap.
struct ComesAfter {
  bool operator()(const auto* a, const auto* b) const {
    return reverse ? a->place < b->place : a->place > b->place;
  }

  bool reverse;
};

}  // namespace

RunMerge::RunMerge(engine::Reader& reader, std::vector<OrderedRun> runs, bool reverse,
                   const MergePlace* after)
    : reader_(reader), reverse_(reverse) {
  sources_.reserve(runs.size());
  for (OrderedRun& run : runs) {
    Source source{std::move(run)};
    const engine::KeyRange& keys = source.run.keys;
    source.place.directory = source.run.table->id;
    source.place.tie = Hash(std::string_view(keys.begin).substr(0, source.run.tail_at));
    if (after != nullptr) SkipPast(*after, source);
    if (keys.empty()) continue;
    source.place.bytes = source.run.PlaceOf(reverse ? keys.end : keys.begin);
    heap_.push_back(&sources_.emplace_back(std::move(source)));
  }
  if (heap_.size() < 2) return;
  std::ranges::sort(
      heap_, [reverse](const Source* a, const Source* b) { return ComesAfter{reverse}(b, a); });
  std::vector<engine::KeyRange> expected;
  expected.reserve(heap_.size());
  for (const Source* source : heap_) expected.push_back(source->run.keys);
  reader.ExpectScans(expected);
}

void RunMerge::SkipPast(const MergePlace& after, Source& source) const {
  OrderedRun& run = source.run;
  if (!after.bytes.starts_with(run.lead)) {
    if ((run.lead < after.bytes) != reverse_) run.keys = {};
    return;
  }
  const std::string key =
      run.keys.begin.substr(0, run.tail_at) + after.bytes.substr(run.lead.size());
  const MergePlace of_key{after.bytes, source.place.directory, source.place.tie};
  if (reverse_) {
    run.keys.end = std::min(run.keys.end, of_key < after ? After(key) : key);
  } else {
    run.keys.begin = std::max(run.keys.begin, of_key > after ? key : After(key));
  }
}

Result<bool> RunMerge::Next() {
  const ComesAfter order{reverse_};
  for (bool moves = std::exchange(has_row_, false); !heap_.empty(); moves = true) {
    if (moves) {
      Source& source = *heap_.back();
      if (source.cursor != nullptr) {
        source.cursor->Next();
      } else {
        source.cursor = reader_.Scan(
            source.run.keys, reverse_ ? engine::Direction::kReverse : engine::Direction::kForward);
      }
      if (source.cursor->valid()) {
        source.place.bytes.assign(source.run.lead)
            .append(source.cursor->key().substr(source.run.tail_at));
        std::ranges::push_heap(heap_, order);
      } else {
        SHEAF_TRY(source.cursor->status());
        source.cursor.reset();
        heap_.pop_back();
        if (heap_.empty()) break;
      }
    }
    std::ranges::pop_heap(heap_, order);
    if (heap_.back()->cursor != nullptr) return has_row_ = true;
  }
  return false;
}

}  // namespace sheaf::store
