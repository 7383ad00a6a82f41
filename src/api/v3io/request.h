#pragma once

#include <optional>
#include <string>

#include "api/v3io/files/objects.h"
#include "api/v3io/service.h"
#include "api/v3io/transfer.h"
#include "serve/credentials.h"

namespace sheaf::v3io {

// The web API's requests on one connection.
class WebRequest final : public serve::RequestRunner {
 public:
  WebRequest(Service& service, http::RequestState& state)
      : service_(service),
        context_(service.context()),
        state_(state),
        request_(state.request),
        response_(state.response),
        keys_(context_.keyring) {}

  std::optional<Next> Begin() override;
  std::optional<Next> Step(serve::Workspace& workspace) override;
  Placement placement() const override;
  Wait wait() const override { return {*waiting_.watch, waiting_.deadline}; }
  std::optional<Next> Resume(bool is_last) override;
  Next Refuse(const Error& error) override;
  void End(serve::Monitor::Time started, bool is_abandoned) override;

 private:
  // Returns how much of the body the first step needs.
  Result<std::size_t> Admit();
  Result<Next> Run(serve::Workspace& workspace, Scratch& scratch);
  Result<Next> RunOnTarget(serve::Workspace& workspace, Scratch& scratch);
  Result<Next> Read(store::Session& session, const Target& target);
  Result<Next> RunTransfer(store::Session& session, Scratch& scratch);
  Status CallFunction(serve::Workspace& workspace, Scratch& scratch);
  void NoteTable(const Target& target);

  bool is_sending() const { return reader_ || is_transfer_sending_; }
  // Escaped, and without the host or the query, either of which could hold a key.
  std::string_view path() const;

  Service& service_;
  const serve::Context& context_;
  http::RequestState& state_;
  http::Request& request_;
  http::Response& response_;
  serve::KeyFinder keys_;

  const Route* route_ = &RouteOf(Plain::kUnknown);
  const serve::AccessKey* key_ = nullptr;
  std::optional<Code> error_;
  std::string table_;  // In whose turn it runs on a worker.
  ScanProgress progress_;
  Waiting waiting_;

  // At most one of these is set.
  std::optional<ObjectWriter> writer_;
  std::optional<ObjectReader> reader_;
  std::unique_ptr<Transfer> transfer_;
  bool is_transfer_sending_ = false;
};

}  // namespace sheaf::v3io
