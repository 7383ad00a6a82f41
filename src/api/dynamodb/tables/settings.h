#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/dynamodb/wire/input.h"
#include "base/json_writer.h"
#include "store/catalog/table.h"

// What DynamoDB keeps of a table besides its keys. Sheaf stores and echoes the billing mode, the
// throughputs and the class, and enforces none of them. They lie among the table's `figures`, and a
// table is provisioned if it has a ProvisionedThroughput.
namespace sheaf::dynamodb {

store::TableProperties PropertiesOf(const store::TableDef& table);

// The three kinds of throughput that one request gives a table or a global index.
class Throughput {
 public:
  Throughput() = default;
  // Its members' names end in `suffix`.
  explicit Throughput(const Input& input, std::string_view suffix = {});

  bool empty() const { return *this == Throughput(); }
  bool operator==(const Throughput&) const = default;

  // `index` is empty for the table. It refuses a kind that the billing mode does not have.
  Status StoreIn(store::TableProperties& properties, std::string_view index,
                 bool is_provisioned) const;

 private:
  // For each kind, the figure for reads and then that for writes.
  std::array<std::optional<std::int64_t>, 6> figures_;
};

// `index` is empty for the table.
bool IsProvisioned(const store::TableProperties& properties, std::string_view index = {});
Status RequireProvisioned(const store::TableProperties& properties, std::string_view index);
// Forgets the throughputs of the other billing mode.
void SetBillingMode(store::TableProperties& properties, bool is_provisioned);
void ForgetThroughput(store::TableProperties& properties, std::string_view index);
// Writes the members that describe them.
void WriteThroughput(JsonWriter& json, const store::TableProperties& properties,
                     std::string_view index);

// The members that CreateTable and UpdateTable share. It refuses those that Sheaf cannot honour.
struct TableOptions {
  explicit TableOptions(const Input& input);

  bool empty() const;
  // Sets the class and the protection, where they are given.
  void StoreIn(store::TableProperties& properties) const;

  std::optional<bool> is_provisioned;
  Throughput throughput;
  std::optional<bool> is_infrequent;
  std::optional<bool> is_protected;
  std::optional<bool> has_stream;
  store::FeedSetting stream;
  bool names_encryption = false;
};

std::string_view TableClassOf(const store::TableProperties& properties);
std::string_view StreamViewTypeOf(store::FeedSetting::Images images);

using Tags = std::vector<std::pair<std::string_view, std::string_view>>;
// Reads the member Tags.
Tags TagsIn(const Input& input);
Status AddTags(store::TableProperties& properties, const Tags& tags);

}  // namespace sheaf::dynamodb
