#pragma once

#include "http/message.h"
#include "serve/context.h"

// GET /_/health and GET /_/metrics.
namespace sheaf::v3io {

// Keeps up to date what ReportHealth tells, for as long as the thread lives.
std::jthread WatchHealth(const serve::Context& context);
// It never waits. It needs no key, so it says nothing of the data or the machine.
void ReportHealth(const serve::Context& context, http::Response& response);
Status ReportMetrics(const serve::Context& context, store::Session& session,
                     http::Response& response);

}  // namespace sheaf::v3io
