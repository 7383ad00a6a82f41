#include "api/v3io/items/scan_reply.h"

#include "base/limits.h"
#include "base/text.h"
#include "model/value_json.h"

namespace sheaf::v3io {

void AddRowsReadHeader(http::Response& response, std::uint64_t rows_read) {
  response.AddHeader("X-Sheaf-Rows-Read", std::to_string(rows_read));
}

ScanReply::ScanReply(http::Response& response, const Projection& projection, std::uint64_t limit)
    : response_(response), projection_(projection), limit_(limit) {
  response_.body = R"({"Items":[)";
}

bool ScanReply::Add(const ItemView& item) {
  if (count_++ > 0) response_.body.push_back(',');
  AppendTypedItem(response_.body, item, projection_);
  return count_ != limit_ && response_.body.size() < limits::kPageBytes;
}

void ScanReply::AddEncoded(std::string_view items, std::uint64_t count) {
  if (count_ > 0 && count > 0) response_.body.push_back(',');
  response_.body.append(items);
  count_ += count;
}

void ScanReply::Finish(std::string_view next_marker, std::uint64_t rows_read) {
  std::string& body = response_.body;
  AppendInt(body.append(R"(],"NumItems":)"), static_cast<std::int64_t>(count_));
  if (next_marker.empty()) {
    body.append(R"(,"LastItemIncluded":"TRUE"})");
  } else {
    body.append(R"(,"LastItemIncluded":"FALSE","NextMarker":")").append(next_marker).append("\"}");
  }
  AddRowsReadHeader(response_, rows_read);
}

}  // namespace sheaf::v3io
