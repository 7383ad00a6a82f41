#include "api/v3io/service.h"

#include "api/v3io/admin/status_pages.h"
#include "api/v3io/request.h"

namespace sheaf::v3io {

Service::Service(const serve::Context& context, Settings settings)
    : context_(context),
      settings_(std::move(settings)),
      scratches_(context.runtime.workspaces()),
      health_(WatchHealth(context)) {
  for (const Route& route : AllRoutes()) {
    stats_.push_back(&context.monitor.StatsOf("web", route.name));
  }
}

std::unique_ptr<serve::RequestRunner> Service::MakeRunner(http::RequestState& state) {
  return std::make_unique<WebRequest>(*this, state);
}

Scratch& Service::ScratchOf(const serve::Workspace& workspace) {
  std::unique_ptr<Scratch>& scratch = scratches_[workspace.index];
  if (!scratch) scratch = std::make_unique<Scratch>();
  return *scratch;
}

}  // namespace sheaf::v3io
