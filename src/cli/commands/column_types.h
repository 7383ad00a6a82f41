#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "client/client.h"
#include "client/table_definition.h"
#include "model/schema.h"
#include "model/value.h"

namespace sheaf::cli {

// Gives an item's values the types of their columns, where plain JSON cannot say them: 19.99 may be
// a decimal, and "2025-01-02" a time.
class ColumnTypes {
 public:
  // For writes to a table or one of its partitions, neither of which need exist.
  static Result<ColumnTypes> Fetch(client::Client& client, PathView directory,
                                   const client::TableDefinition& definition);

  // The attributes of an object that ParsePlainJson has read. In a declared table, a string in a
  // column whose type JSON lacks is read as that type, or refused. Any other value that does not
  // fit stays as it is, since a schema is not enforced. The result refers to `item` and `blobs`.
  Result<std::vector<Attribute>> AttributesOf(const Value& item, BlobStore& blobs) const;

 private:
  Result<Value> FromString(const Field& field, std::string_view text, BlobStore& blobs) const;
  std::optional<Value> Converted(const Value& value, FieldType type, BlobStore& blobs) const;

  Schema schema_;
  bool is_declared_ = false;
};

}  // namespace sheaf::cli
