#pragma once

#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "api/v3io/routes.h"
#include "serve/dispatcher.h"

namespace sheaf::v3io {

// What one thread reuses from one request to the next.
struct Scratch {
  Decoder decoder;
  Target target;
  std::string unescaped;
};

// V3IO's web API and Sheaf's own functions: what all their requests share. It must outlive them.
class Service {
 public:
  Service(const serve::Context& context, Settings settings);

  std::unique_ptr<serve::RequestRunner> MakeRunner(http::RequestState& state);

  const serve::Context& context() const { return context_; }
  const Settings& settings() const { return settings_; }
  serve::RequestStats& StatsOf(const Route& route) const {
    return *stats_[&route - AllRoutes().data()];
  }
  // For the workspace's own thread.
  Scratch& ScratchOf(const serve::Workspace& workspace);

 private:
  const serve::Context context_;
  const Settings settings_;
  std::vector<serve::RequestStats*> stats_;  // One for each of AllRoutes.
  std::vector<std::unique_ptr<Scratch>> scratches_;
  const std::jthread health_;
};

}  // namespace sheaf::v3io
