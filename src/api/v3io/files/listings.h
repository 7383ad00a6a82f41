#pragma once

#include "api/v3io/call.h"
#include "http/message.h"
#include "store/store.h"

// The XML replies to GET / and GET /<container>.
namespace sheaf::v3io {

Status ListContainers(store::Session& session, http::Response& response);
Status ListDirectory(store::Session& session, const Target& target, http::Response& response);

}  // namespace sheaf::v3io
