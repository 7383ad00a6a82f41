#pragma once

#include <optional>
#include <string>

#include "base/json.h"
#include "http/message.h"
#include "store/backup.h"
#include "web/functions.h"
#include "web/objects.h"

namespace sheaf::web {

// What one thread needs to serve requests. It is reused from one to the next.
struct Workspace {
  Workspace(store::Store& store, engine::Pace pace) : session(store, pace) {}

  store::Session session;
  JsonParser parser;
  Decoder decoder;
  Target target;
  std::string unescaped;
};

// What a request means and how far it has come, apart from threads and sockets.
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

  RequestRunner(const Settings& settings, store::Store& store, http::Request& request,
                http::Response& response)
      : settings_(settings), store_(store), request_(request), response_(response) {}

  // Decides from the header alone. Nullopt if the request is ready for `Step`.
  std::optional<Next> Begin();
  // Goes as far as it can with the body so far. Nullopt if the workspace's pace did not allow it.
  std::optional<Next> Step(Workspace& workspace);
  Next Refuse(const Error& error);

 private:
  // Returns how much of the body the first step needs.
  Result<std::size_t> Route();
  Result<Next> Run(Workspace& workspace);
  Result<Next> Read(Workspace& workspace);
  Result<Next> SendBackup(store::Session& session);
  Status CallFunction(Workspace& workspace);

  const Settings& settings_;
  store::Store& store_;
  http::Request& request_;
  http::Response& response_;

  // At most one of these is set.
  const FunctionInfo* function_ = nullptr;
  std::optional<ObjectWriter> writer_;
  std::optional<ObjectReader> reader_;
  std::optional<store::Backup> backup_;
};

}  // namespace sheaf::web
