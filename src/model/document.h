#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/limits.h"
#include "base/result.h"
#include "model/value.h"

// Documents: lists, maps and sets. Each is canonical bytes with a table of offsets, so reading one
// entry decodes no other. docs/internals/storage-format.md gives the bytes.
namespace sheaf {

// The entries of a document, by position. Refers to the value's bytes.
class EntryTable {
 public:
  explicit EntryTable(const Value& document);

  std::size_t size() const { return count_; }
  bool empty() const { return count_ == 0; }
  std::string_view EntryAt(std::size_t index) const;

 private:
  const char* ends_ = nullptr;
  const char* entries_ = nullptr;
  std::uint32_t count_ = 0;
  std::uint32_t end_width_ = 0;
};

// Lets a range-based for loop run over a view that has `operator[]`.
template <typename View>
struct IndexIterator {
  auto operator*() const { return (*view)[index]; }
  void operator++() { ++index; }
  bool operator==(const IndexIterator&) const = default;

  const View* view;
  std::size_t index;
};

// A list's elements, or a set's members in rising order. Those of a number set are decimals.
class ListView : public EntryTable {
 public:
  using EntryTable::EntryTable;

  Value operator[](std::size_t index) const;
  IndexIterator<ListView> begin() const { return {this, 0}; }
  IndexIterator<ListView> end() const { return {this, size()}; }
};

// A map's entries, in bytewise order of key. A key is any text, even empty.
class MapView : public EntryTable {
 public:
  using EntryTable::EntryTable;

  Attribute operator[](std::size_t index) const;
  std::optional<Value> Find(std::string_view key) const;
  IndexIterator<MapView> begin() const { return {this, 0}; }
  IndexIterator<MapView> end() const { return {this, size()}; }
};

// Whether a set has a member equal to `value`, in logarithmic time. Numbers go by value.
bool HasMember(const Value& set, const Value& value);

// The type of set that could hold `member`, if any.
std::optional<Value::Type> SetTypeFor(const Value& member);

// How deep lists and maps are nested: 1 for a list of numbers, and 0 for a number or a set.
std::size_t LevelsOf(const Value& value);

// kInvalidArgument for nesting past limits::kDocumentLevels.
Failure NestedTooDeep();

// Whether a DocumentBuilder could have made these bytes, with up to `levels` levels.
bool IsWellFormedDocument(const Value& document, std::size_t levels);

// Makes one document. It copies what is added, so that need not stay alive.
class DocumentBuilder {
 public:
  // `type` is a list's, a map's or a set's.
  explicit DocumentBuilder(Value::Type type) : type_(type) {}

  // For a list or a set. A set takes its members in any order, and drops repeats. A number set
  // takes ints and doubles too.
  void Add(const Value& element);
  // For a map, in any order. Of several entries with one key, the last stays.
  void Add(std::string_view key, const Value& value);

  // Replaces `bytes` with the document, to which the result refers. kTooLarge past the size of an
  // item. kInvalidArgument past `levels`, for an empty set, and for a member of the wrong type.
  Result<Value> Finish(std::string& bytes, std::size_t levels = limits::kDocumentLevels);

 private:
  struct Entry {
    std::uint32_t begin;
    std::uint32_t size;
    std::uint8_t levels;
  };

  void AddEntry(std::size_t begin, const Value& value);
  std::string_view BytesOf(Entry entry) const;
  void SortEntries();

  Value::Type type_;
  std::string added_;
  std::vector<Entry> entries_;
  Status status_;
};

}  // namespace sheaf
