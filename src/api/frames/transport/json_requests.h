#pragma once

#include <string_view>

#include "base/result.h"
#include "frames.pb.h"

// Frames' requests as its HTTP transport sends them.
namespace sheaf::frames {

// A member that is null, missing or unknown is ignored, and one of the wrong type is an error.
Status ParseJsonRequest(std::string_view text, pb::ReadRequest& request);
Status ParseJsonRequest(std::string_view text, pb::DeleteRequest& request);
Status ParseJsonRequest(std::string_view text, pb::ExecRequest& request);
Status ParseJsonRequest(std::string_view text, pb::CreateRequest& request);
Status ParseJsonRequest(std::string_view text, pb::HistoryRequest& request);

}  // namespace sheaf::frames
