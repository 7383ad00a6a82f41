#pragma once

#include <memory>
#include <optional>

#include "api/v3io/call.h"
#include "serve/dispatcher.h"

namespace sheaf::v3io {

// One call of a function whose request or reply is too long to hold. It runs on threads that may
// wait, and may be destroyed on any thread between two steps.
class Transfer {
 public:
  using Next = serve::RequestRunner::Next;

  virtual ~Transfer() = default;

  // Takes what it has used off the request's body. Nullopt if it wants another step, after other
  // requests have had their turn.
  virtual Result<std::optional<Next>> Step(store::Session& session, http::RequestState& state) = 0;
};

// It is called before the request's body is read.
using TransferMaker = Result<std::unique_ptr<Transfer>> (*)(const serve::Context&, const Target&);

}  // namespace sheaf::v3io
