#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/json_writer.h"
#include "http/message.h"
#include "model/projection.h"

namespace sheaf::v3io {

void AddRowsReadHeader(http::Response& response, std::uint64_t rows_read);

// Names are unique only within a directory, so a partition's row has its path for a __name.
// `partition` is the path from the table, and empty for the table's own rows.
void AppendTableRow(std::string& out, const ItemView& item, std::string_view partition,
                    const Projection& projection);

// Writes one page of a scan, as GetItems answers.
class ScanReply {
 public:
  // A `limit` of 0 is none.
  ScanReply(http::Response& response, const Projection& projection, std::uint64_t limit);

  // Returns whether the page has room for another.
  bool Add(const ItemView& item);
  // Adds `count` items that AppendTypedItem wrote elsewhere, with commas between them.
  void AddEncoded(std::string_view items, std::uint64_t count);
  bool is_empty() const { return count_ == 0; }
  // `next_marker` is empty on the last page.
  void Finish(std::string_view next_marker, std::uint64_t rows_read);

 private:
  http::Response& response_;
  JsonWriter json_{response_.body};
  const Projection& projection_;
  const std::uint64_t limit_;
  std::uint64_t count_ = 0;
};

}  // namespace sheaf::v3io
