#pragma once

#include "http/message.h"
#include "ops/context.h"

// GET /_/health and GET /_/metrics.
namespace sheaf::web {

// It needs no key, so it says nothing of the data or the machine.
Status ReportHealth(const ops::Context& context, store::Session& session, http::Response& response);
Status ReportMetrics(const ops::Context& context, store::Session& session,
                     http::Response& response);

}  // namespace sheaf::web
