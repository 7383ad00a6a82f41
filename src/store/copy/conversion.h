#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "store/copy/table_builder.h"
#include "store/keys/key_attributes.h"

// Giving the items of any table the keys and partitions of a declared one.
namespace sheaf::store {

// The columns of `source`, which may be null, with the keys and the types that `declared` gives.
// kInvalidArgument if it gives another column a type that the stored values do not have.
Result<Schema> ConvertedSchema(const Schema* source, const Schema& declared, const KeyRule& rule);

// It refers to the builder, whose table is declared.
class KeyConverter {
 public:
  KeyConverter(TableBuilder& builder, const TableBuilder::Place& root)
      : builder_(builder), root_(root) {}

  struct Converted {
    const TableBuilder::Place* place = nullptr;
    Position position;
    std::string record;
  };
  // `item` lies in `source`, which is resolved and lies at `below` in its table. It creates the
  // partition that the item belongs in. kInvalidArgument, naming the item, if it lacks a key or has
  // one that does not fit.
  Result<Converted> Convert(Session& session, const Table& source, std::string_view below,
                            ItemView item);

 private:
  Result<Converted> ConvertRow(Session& session, const KeyRule& old, std::string_view below,
                               ItemView& item);
  Result<Converted> ConvertFile(Session& session, std::string_view below, const ItemView& item);
  Status AddUntypedPartitions(std::string_view below, ItemView& item);
  Result<const TableBuilder::Place*> OpenPartition(Session& session, std::string_view below);

  TableBuilder& builder_;
  const TableBuilder::Place& root_;
  std::map<std::string, const TableBuilder::Place*, std::less<>> partitions_;
  KeyAttributes source_keys_;
  KeyAttributes target_keys_;
  ItemKey key_;
  ItemName name_;
  std::string attributes_;
};

}  // namespace sheaf::store
