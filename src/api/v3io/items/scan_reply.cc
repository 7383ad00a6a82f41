#include "api/v3io/items/scan_reply.h"

#include "base/limits.h"
#include "model/value_json.h"

namespace sheaf::v3io {

void AddRowsReadHeader(http::Response& response, std::uint64_t rows_read) {
  response.AddHeader("X-Sheaf-Rows-Read", std::to_string(rows_read));
}

void AppendTableRow(std::string& out, const ItemView& item, std::string_view partition,
                    const Projection& projection) {
  if (partition.empty()) return AppendTypedItem(out, item, projection);
  const std::string path = fmt::format("{}/{}", partition, item.name);
  ItemView row = item;
  row.name = path;
  // A plain item's inode number would otherwise follow the new name.
  row.header.body.inode = InodeOf(item.name, item.header);
  AppendTypedItem(out, row, projection);
}

ScanReply::ScanReply(http::Response& response, const Projection& projection, std::uint64_t limit)
    : response_(response), projection_(projection), limit_(limit) {
  json_.BeginObject().Key("Items").BeginArray();
}

bool ScanReply::Add(const ItemView& item) {
  // To the writer, the page's items are one raw value, which spares it a call for each.
  if (count_++ == 0) {
    json_.BeginRaw();
  } else {
    response_.body.push_back(',');
  }
  AppendTypedItem(response_.body, item, projection_);
  return count_ != limit_ && response_.body.size() < limits::kPageBytes;
}

void ScanReply::AddEncoded(std::string_view items, std::uint64_t count) {
  if (count > 0) json_.Raw(items);
  count_ += count;
}

void ScanReply::Finish(std::string_view next_marker, std::uint64_t rows_read) {
  json_.EndArray().Member("NumItems", count_);
  json_.Member("LastItemIncluded", next_marker.empty() ? "TRUE" : "FALSE");
  if (!next_marker.empty()) json_.Member("NextMarker", next_marker);
  json_.EndObject();
  AddRowsReadHeader(response_, rows_read);
}

}  // namespace sheaf::v3io
