#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/dynamodb/call.h"
#include "api/dynamodb/items/capacity.h"
#include "api/dynamodb/items/selection.h"
#include "api/dynamodb/tables/keys.h"
#include "expr/dynamodb/terms.h"
#include "store/scan/key_scan.h"

// One page of a Query, a Scan or a SELECT.
namespace sheaf::dynamodb {

// In the order of the member Select.
enum class Select : std::uint8_t { kAllAttributes, kAllProjected, kSpecific, kCount };

struct PageRequest {
  Path table;
  std::string_view index;  // Empty for the table itself.
  Term filter;
  Selection selection;
  std::optional<Select> select;
  std::uint64_t limit = UINT64_MAX;
  bool is_consistent = false;
};

// What a page reads: a table, or one of its indexes.
struct Source {
  store::Table table;
  KeySchema schema;
};

// Refuses an index that is missing, is not ready, or cannot serve the request.
Result<Source> OpenSource(Call& call, const PageRequest& request);
// Gives the attributes of an index that was made through another API the types that the table's
// schema has for them, if it has any.
Status InferKeyTypes(Call& call, const store::Table& table, KeySchema& schema);

// Checks an ExclusiveStartKey, and returns it as a record would hold it.
Result<std::string> EncodeStartKey(const KeySchema& schema, const store::TableDef& table,
                                   std::vector<Attribute> key);

// Appends the items to the array that is open at the end of the call's reply.
class Page {
 public:
  Page(Call& call, const PageRequest& request, const Source& source);

  // Reads on until the page is full. `after` is a start key, or empty.
  Status Read(store::KeyScan scan, std::string_view after);

  bool is_full() const { return !last_key_.empty(); }
  // The keys of the last item that a full page has read, as a record would hold them.
  std::string_view last_key() const { return last_key_; }
  std::uint64_t count() const { return count_; }
  std::uint64_t scanned_count() const { return scanned_count_; }

  // Adds LastEvaluatedKey and ConsumedCapacity to the object that is open in the reply.
  void AddEnd(ConsumedCapacity& capacity) const;

 private:
  Status Take(const AttributesView& item);
  Result<AttributesView> Subset(const AttributesView& item,
                                bool (KeySchema::*has)(std::string_view) const,
                                std::string& encoded);

  Call& call_;
  const PageRequest& request_;
  const Source& source_;
  // Whether it needs attributes that a local index lacks.
  const bool fetches_;
  std::vector<std::string_view> projected_names_;

  std::uint64_t count_ = 0;
  std::uint64_t scanned_count_ = 0;
  std::size_t size_ = 0;          // Of what the source holds of the items.
  std::size_t fetched_size_ = 0;  // Of the whole items.
  double fetched_units_ = 0;
  std::string last_key_;

  std::vector<Attribute> subset_;
  std::string projected_;
};

}  // namespace sheaf::dynamodb
