#include "serve/protocol_switch.h"

#include <array>
#include <utility>

namespace sheaf::serve {
namespace {

struct Protocols {
  std::array<RunnerFactory, 2> factories;
  bool (*is_for_second)(const http::Request&);
};

class SwitchingRunner final : public RequestRunner {
 public:
  SwitchingRunner(std::shared_ptr<const Protocols> protocols, http::RequestState& state)
      : protocols_(std::move(protocols)), state_(state) {}

  std::optional<Next> Begin() override { return Current().Begin(); }
  std::optional<Next> Step(Workspace& workspace) override { return current_->Step(workspace); }
  Placement placement() const override { return current_->placement(); }
  Wait wait() const override { return current_->wait(); }
  std::optional<Next> Resume(bool is_last) override { return current_->Resume(is_last); }
  Next Refuse(const Error& error) override { return Current().Refuse(error); }

  void End(Monitor::Time started, bool is_abandoned) override {
    Current().End(started, is_abandoned);
    current_ = nullptr;
  }

 private:
  // A request may be refused before it has begun.
  RequestRunner& Current() {
    if (current_ != nullptr) return *current_;
    const std::size_t index = protocols_->is_for_second(state_.request);
    if (!runners_[index]) runners_[index] = protocols_->factories[index](state_);
    return *(current_ = runners_[index].get());
  }

  const std::shared_ptr<const Protocols> protocols_;
  http::RequestState& state_;
  std::array<std::unique_ptr<RequestRunner>, 2> runners_;
  RequestRunner* current_ = nullptr;
};

}  // namespace

RunnerFactory SwitchProtocols(RunnerFactory usual, RunnerFactory other,
                              bool (*takes)(const http::Request&)) {
  auto protocols =
      std::make_shared<const Protocols>(Protocols{{std::move(usual), std::move(other)}, takes});
  return [protocols = std::move(protocols)](http::RequestState& state) {
    return std::make_unique<SwitchingRunner>(protocols, state);
  };
}

}  // namespace sheaf::serve
