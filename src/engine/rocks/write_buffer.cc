#include "engine/rocks/write_buffer.h"

#include <array>
#include <atomic>
#include <mutex>
#include <optional>

#include "engine/rocks/entry_tree.h"

namespace sheaf::engine::rocks {
namespace {

class TreeWriteBuffer final : public rocksdb::MemTableRep {
 public:
  using MemTableRep::MemTableRep;

  void Insert(rocksdb::KeyHandle entry) override {
    const std::lock_guard lock(mutex_);
    tree_.Insert(static_cast<const char*>(entry));
    bytes_.store(tree_.bytes(), std::memory_order_relaxed);
  }

  bool Contains(const char* entry) const override {
    const VersionedKey key = VersionedKey::OfEntry(entry);
    const char* found = nullptr;
    return Collect(&key, /*ascends=*/true, {&found, 1}) == 1 &&
           !(key < VersionedKey::OfEntry(found));
  }

  std::size_t ApproximateMemoryUsage() override { return bytes_.load(std::memory_order_relaxed); }

  Iterator* GetIterator(rocksdb::Arena* arena) override {
    return arena != nullptr ? new ArenaWalk(*this) : new Walk(*this);
  }

  // Only MemTableRep::Get asks without an arena, and it never deletes what it is given. Sheaf
  // cannot replace that function, since the type of its key is private to RocksDB.
  Iterator* GetDynamicPrefixIterator(rocksdb::Arena* arena) override {
    if (arena != nullptr) return GetIterator(arena);
    thread_local std::optional<Walk> lookup;
    return &lookup.emplace(*this);
  }

 private:
  // It copies a few entries at a time, so it holds the lock only for moments, and may miss entries
  // that were added after it was made. Those are newer than any that its reader may see.
  class Walk : public Iterator {
   public:
    explicit Walk(const TreeWriteBuffer& buffer) : buffer_(buffer) {}

    bool Valid() const override { return place_ < size_; }
    const char* key() const override { return window_[place_]; }

    void Next() override { Step(/*ascends=*/true); }
    void Prev() override { Step(/*ascends=*/false); }

    void Seek(const rocksdb::Slice& internal_key, const char* entry) override {
      const VersionedKey bound = BoundOf(internal_key, entry);
      Fill(&bound, /*ascends=*/true);
    }
    void SeekForPrev(const rocksdb::Slice& internal_key, const char* entry) override {
      const VersionedKey bound = BoundOf(internal_key, entry);
      Fill(&bound, /*ascends=*/true);
      if (!Valid() || bound < VersionedKey::OfEntry(key())) Fill(&bound, /*ascends=*/false);
    }
    void SeekToFirst() override { Fill(nullptr, /*ascends=*/true); }
    void SeekToLast() override { Fill(nullptr, /*ascends=*/false); }

   private:
    static constexpr std::size_t kLookAhead = 4;

    static VersionedKey BoundOf(const rocksdb::Slice& internal_key, const char* entry) {
      return entry != nullptr ? VersionedKey::OfEntry(entry)
                              : VersionedKey::Decode(internal_key.ToStringView());
    }

    void Fill(const VersionedKey* bound, bool ascends) {
      size_ = buffer_.Collect(bound, ascends, window_);
      place_ = 0;
      ascends_ = ascends;
    }

    void Step(bool ascends) {
      if (ascends == ascends_ && place_ + 1 < size_) {
        ++place_;
      } else {
        const VersionedKey current = VersionedKey::OfEntry(key());
        Fill(&current, ascends);
        // An ascending window starts with the current entry itself.
        place_ = ascends ? 1 : 0;
      }
      if (place_ + kLookAhead < size_) {
        __builtin_prefetch(window_[place_ + kLookAhead]);
        __builtin_prefetch(window_[place_ + kLookAhead] + 64);
      }
    }

    const TreeWriteBuffer& buffer_;
    std::array<const char*, 48> window_;
    std::size_t size_ = 0;
    std::size_t place_ = 0;
    bool ascends_ = true;
  };

  // RocksDB destroys it without freeing it, as if it lay in the arena, whose type is private too.
  // So it leaves its memory to the next one that the thread destroys, or to the thread's end.
  class ArenaWalk final : public Walk {
   public:
    using Walk::Walk;
    ~ArenaWalk() override {
      using Free = decltype([](void* memory) { ::operator delete(memory); });
      thread_local std::unique_ptr<void, Free> last;
      last.reset(this);
    }
  };

  std::size_t Collect(const VersionedKey* bound, bool ascends, EntryTree::Entries found) const {
    const std::lock_guard lock(mutex_);
    return ascends ? tree_.From(bound, found) : tree_.Below(bound, found);
  }

  mutable std::mutex mutex_;
  EntryTree tree_;
  std::atomic<std::size_t> bytes_ = 0;
};

class TreeWriteBufferFactory final : public rocksdb::MemTableRepFactory {
 public:
  const char* Name() const override { return "sheaf.TreeWriteBuffer"; }

  using MemTableRepFactory::CreateMemTableRep;
  rocksdb::MemTableRep* CreateMemTableRep(const rocksdb::MemTableRep::KeyComparator&,
                                          rocksdb::Allocator* allocator,
                                          const rocksdb::SliceTransform*,
                                          rocksdb::Logger*) override {
    return new TreeWriteBuffer(allocator);
  }
};

}  // namespace

std::shared_ptr<rocksdb::MemTableRepFactory> TreeWriteBuffers() {
  return std::make_shared<TreeWriteBufferFactory>();
}

}  // namespace sheaf::engine::rocks
