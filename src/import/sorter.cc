#include "import/sorter.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "base/bytes.h"

namespace sheaf::importing {
namespace {

// It stands before a record's key and value.
struct RecordSizes {
  std::uint32_t key = 0;
  std::uint32_t value = 0;

  std::size_t total() const { return sizeof *this + key + value; }
};

std::string_view KeyAt(const char* record) {
  return {record + sizeof(RecordSizes), LoadLittle<RecordSizes>(record).key};
}

// Replaces what `sorted` holds.
void SortRun(std::string_view records, std::string& sorted) {
  // Most keys differ in their first bytes, which then spare a look at the records.
  struct Entry {
    std::uint64_t head = 0;
    const char* record = nullptr;
  };
  std::vector<Entry> entries;
  for (const char* at = records.begin(); at != records.end();
       at += LoadLittle<RecordSizes>(at).total()) {
    std::uint64_t head = 0;
    KeyAt(at).copy(reinterpret_cast<char*>(&head), sizeof head);
    entries.push_back({__builtin_bswap64(head), at});
  }
  std::ranges::sort(entries, [](const Entry& a, const Entry& b) {
    if (a.head != b.head) return a.head < b.head;
    return std::pair(KeyAt(a.record), a.record) < std::pair(KeyAt(b.record), b.record);
  });
  sorted.clear();
  sorted.reserve(records.size());
  for (const auto& [head, record] : entries) {
    sorted.append(record, LoadLittle<RecordSizes>(record).total());
  }
}

// Walks a sorted run. Of a record that outgrows its buffer, it holds the value only when asked.
class RunCursor {
 public:
  // For a run in memory.
  explicit RunCursor(std::string records) : buffer_(std::move(records)), end_(buffer_.size()) {}
  RunCursor(const File& file, std::uint64_t begin, std::uint64_t end, std::size_t buffer_bytes)
      : file_(&file), buffer_bytes_(buffer_bytes), buffer_at_(begin), next_(begin), end_(end) {}

  // Moves to the next record, or to the first, and returns whether there is one.
  Result<bool> Next() {
    if (next_ == end_) return false;
    SHEAF_ASSIGN(const std::string_view sizes, Buffered(next_, sizeof sizes_));
    sizes_ = LoadLittle<RecordSizes>(sizes.data());
    SHEAF_ASSIGN(key_, Buffered(next_ + sizeof sizes_, sizes_.key));
    next_ += sizes_.total();
    return true;
  }

  std::string_view key() const { return key_; }

  // It may refer to `storage`.
  Result<std::string_view> Value(std::string& storage) const {
    const std::uint64_t start = next_ - sizes_.value;
    if (next_ <= buffer_at_ + buffer_.size()) return InBuffer(start, sizes_.value);
    storage.resize(sizes_.value);
    SHEAF_TRY(file_->Read(start, storage));
    return std::string_view(storage);
  }

 private:
  std::string_view InBuffer(std::uint64_t start, std::size_t size) const {
    return std::string_view(buffer_).substr(start - buffer_at_, size);
  }

  Result<std::string_view> Buffered(std::uint64_t start, std::size_t size) {
    if (start + size > buffer_at_ + buffer_.size()) {
      buffer_at_ = start;
      buffer_.resize(std::min<std::uint64_t>(std::max(size, buffer_bytes_), end_ - start));
      SHEAF_TRY(file_->Read(start, buffer_));
    }
    return InBuffer(start, size);
  }

  const File* const file_ = nullptr;
  const std::size_t buffer_bytes_ = 0;
  std::string buffer_;
  std::uint64_t buffer_at_ = 0;
  std::uint64_t next_ = 0;
  const std::uint64_t end_;
  RecordSizes sizes_;
  std::string_view key_;
};

}  // namespace

Status Sorter::Add(std::string_view key, std::string_view value) {
  if (filling_.size() >= kRunBytes) SHEAF_TRY(Spill());
  const RecordSizes sizes{static_cast<std::uint32_t>(key.size()),
                          static_cast<std::uint32_t>(value.size())};
  AppendLittle(filling_, sizes);
  filling_.append(key).append(value);
  bytes_ += sizes.total();
  return {};
}

Status Sorter::AwaitSpill() { return spill_.valid() ? spill_.get() : Status(); }

Status Sorter::Spill() {
  SHEAF_TRY(AwaitSpill());
  if (!runs_) {
    SHEAF_ASSIGN(runs_, File::Scratch());
  }
  spilling_.swap(filling_);
  filling_.clear();
  spill_ = std::async(std::launch::async, [this]() -> Status {
    SortRun(spilling_, sorted_);
    SHEAF_TRY(runs_->Append(sorted_));
    run_ends_.push_back(runs_->size());
    return {};
  });
  return {};
}

Status Sorter::Drain(absl::FunctionRef<Status(std::string_view, std::string_view)> visit) {
  SHEAF_TRY(AwaitSpill());
  SortRun(filling_, sorted_);
  std::string().swap(filling_);
  std::string().swap(spilling_);
  bytes_ = 0;
  const std::optional<File> file = std::exchange(runs_, std::nullopt);
  const std::size_t buffer_bytes = std::max(kRunBytes / (run_ends_.size() + 1), 4 * limits::kKiB);
  std::deque<RunCursor> runs;
  std::uint64_t begin = 0;
  for (const std::uint64_t end : std::exchange(run_ends_, {})) {
    runs.emplace_back(*file, std::exchange(begin, end), end, buffer_bytes);
  }
  runs.emplace_back(std::exchange(sorted_, {}));

  // Each run's key, and its number, since an earlier run's value comes first.
  std::vector<std::pair<std::string_view, std::size_t>> heap;
  const auto advance = [&](std::size_t run) -> Status {
    SHEAF_ASSIGN(const bool has_record, runs[run].Next());
    if (!has_record) return {};
    heap.emplace_back(runs[run].key(), run);
    std::ranges::push_heap(heap, std::greater());
    return {};
  };
  for (std::size_t run = 0; run < runs.size(); ++run) SHEAF_TRY(advance(run));
  std::string storage;
  while (!heap.empty()) {
    std::ranges::pop_heap(heap, std::greater());
    const auto [key, run] = heap.back();
    heap.pop_back();
    SHEAF_ASSIGN(const std::string_view value, runs[run].Value(storage));
    SHEAF_TRY(visit(key, value));
    SHEAF_TRY(advance(run));
  }
  return {};
}

}  // namespace sheaf::importing
