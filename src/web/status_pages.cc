#include "web/status_pages.h"

#include "ops/metrics_page.h"

namespace sheaf::web {

Status ReportHealth(const ops::Context& context, store::Session& session,
                    http::Response& response) {
  // A cluster that does not answer also holds up the workers, so that verdict needs none.
  std::string_view state = "store-unreachable";
  if (context.keyring.is_fresh()) {
    SHEAF_TRY(session.MayWait());
    const std::optional<engine::Usage> usage = context.store.engine().MeasureUsage();
    state = usage && usage->refuses_writes ? "writes-refused" : "ok";
  }
  response.status = state == "ok" ? 200 : 503;
  response.body = fmt::format(R"({{"Status":"{}"}})", state);
  response.AddHeader("Content-Type", "application/json");
  return {};
}

Status ReportMetrics(const ops::Context& context, store::Session& session,
                     http::Response& response) {
  SHEAF_TRY(session.MayWait());
  response.body = ops::MetricsPage(context);
  response.AddHeader("Content-Type", "text/plain; version=0.0.4; charset=utf-8");
  return {};
}

}  // namespace sheaf::web
