#pragma once

#include <optional>
#include <string>

#include "api/v3io/files/objects.h"
#include "api/v3io/routes.h"
#include "base/json.h"
#include "http/handler.h"
#include "serve/context.h"
#include "serve/credentials.h"
#include "store/backup/backup.h"

namespace sheaf::v3io {

// What one thread needs to serve requests. It is reused from one to the next.
struct Workspace {
  Workspace(store::Store& store, engine::SessionMode mode) : session(store, mode) {}

  store::Session session;
  JsonParser parser;
  Decoder decoder;
  Target target;
  std::string unescaped;
};

// What a connection's request means and how far it has come, apart from threads and sockets.
class RequestRunner {
 public:
  // What the connection does next.
  struct Next {
    enum class Action : std::uint8_t { kReadBody, kSend, kSendFirstPart, kSendPart, kAbort };

    Action action = Action::kSend;
    // To read, or the length of the whole reply if that is known.
    std::optional<std::uint64_t> bytes;
    bool last = true;
  };

  RequestRunner(const Settings& settings, const serve::Context& context, http::RequestState& state)
      : settings_(settings),
        context_(context),
        state_(state),
        request_(state.request),
        response_(state.response),
        keys_(context.keyring) {}

  // Decides from the header alone. Nullopt if the request is ready for `Step`.
  std::optional<Next> Begin();
  // Goes as far as it can with the body so far. Nullopt if the workspace's pace did not allow it.
  std::optional<Next> Step(Workspace& workspace);
  // The same for a workspace that may wait, and so may meet large items.
  Next StepPatiently(Workspace& workspace);
  Next Refuse(const Error& error);
  // Forgets a request that has been answered.
  void End();

  const Route& route() const { return *route_; }
  bool is_sending() const { return reader_ || backup_; }
  std::optional<Code> error() const { return error_; }
  // Escaped, and without the host or the query, either of which could hold a key.
  std::string_view path() const;
  std::string_view key_name() const { return key_ != nullptr ? key_->name : std::string_view(); }

 private:
  // Returns how much of the body the first step needs.
  Result<std::size_t> Admit();
  Result<Next> Run(Workspace& workspace);
  Result<Next> RunOnTarget(Workspace& workspace);
  Result<Next> Read(Workspace& workspace);
  Result<Next> SendBackup(store::Session& session);
  Status CallFunction(Workspace& workspace);

  const Settings& settings_;
  const serve::Context& context_;
  http::RequestState& state_;
  http::Request& request_;
  http::Response& response_;
  serve::KeyFinder keys_;

  const Route* route_ = &RouteOf(Plain::kUnknown);
  const serve::AccessKey* key_ = nullptr;
  std::optional<Code> error_;

  // At most one of these is set.
  std::optional<ObjectWriter> writer_;
  std::optional<ObjectReader> reader_;
  std::optional<store::Backup> backup_;
};

}  // namespace sheaf::v3io
