#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "api/dynamodb/wire/input.h"
#include "store/catalog/table.h"

namespace sheaf::dynamodb {

// The units for reading or writing this many bytes at once.
double ReadUnits(std::size_t size, bool is_consistent);
double WriteUnits(std::size_t size);

// The capacity that DynamoDB would count for one request. Sheaf only reports it.
class ConsumedCapacity {
 public:
  // Reads ReturnConsumedCapacity.
  explicit ConsumedCapacity(const Input& input);

  // If not, nothing need be added.
  bool is_wanted() const { return detail_ != Detail::kNone; }

  // `index` is null for the table's own share.
  void Add(const store::Table& table, const store::IndexDef* index, double units);
  // The indexes' share of a write. An item that is missing has no attributes.
  void AddIndexWrites(const store::Table& table, const AttributesView& before,
                      const AttributesView& after);
  void Clear() { shares_.clear(); }
  void Merge(const ConsumedCapacity& other);
  // A transaction also gives its units under this name.
  void AlsoCall(std::string_view name) { other_name_ = name; }

  // Each adds the member to the object that is open at the end of `reply`, if it is wanted.
  void AddObjectTo(std::string& reply) const;
  void AddListTo(std::string& reply) const;

 private:
  enum class Detail : std::uint8_t { kNone, kTotal, kIndexes };

  struct Share {
    std::string table;
    std::string index;
    bool is_local = false;
    double units = 0;
  };

  void Add(Share share);
  void AddUnits(std::string& out, double units) const;
  void AppendTable(std::string& out, std::string_view table) const;

  Detail detail_;
  std::string_view other_name_;
  std::vector<Share> shares_;
};

}  // namespace sheaf::dynamodb
