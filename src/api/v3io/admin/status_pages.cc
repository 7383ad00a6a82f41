#include "api/v3io/admin/status_pages.h"

#include "base/json_writer.h"
#include "serve/metrics_page.h"
#include "serve/periodic.h"
#include "store/backup/last_backup.h"

namespace sheaf::v3io {

namespace {

// Only on a cluster can another process confirm a backup.
constexpr int kSecondsPerBackupRefresh = 10;

}  // namespace

std::jthread WatchHealth(const serve::Context& context) {
  auto measure = [context, seconds_left = 0]() mutable {
    const std::optional<engine::Usage> usage = context.store.engine().MeasureUsage();
    context.monitor.refuses_writes = usage && usage->refuses_writes;
    if (seconds_left == 0) {
      store::Session session(context.store, engine::SessionMode::kBackground);
      if (store::RefreshLastBackupTime(session)) seconds_left = kSecondsPerBackupRefresh;
    } else if (context.store.engine().is_shared()) {
      --seconds_left;
    }
  };
  measure();
  return serve::EachSecond(measure);
}

void ReportHealth(const serve::Context& context, http::Response& response) {
  std::string_view state = context.monitor.refuses_writes ? "writes-refused" : "ok";
  if (!context.keyring.is_fresh()) state = "store-unreachable";
  response.status = state == "ok" ? 200 : 503;
  response.body = JsonObjectOf("Status", state);
  response.AddHeader("Content-Type", "application/json");
}

Status ReportMetrics(const serve::Context& context, store::Session& session,
                     http::Response& response) {
  SHEAF_TRY(session.RequireBlocking());
  response.body = serve::MetricsPage(context);
  response.AddHeader("Content-Type", "text/plain; version=0.0.4; charset=utf-8");
  return {};
}

}  // namespace sheaf::v3io
