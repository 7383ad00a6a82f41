#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "api/frames/call.h"
#include "api/frames/table_read.h"
#include "frames.pb.h"
#include "serve/context.h"

namespace sheaf::frames {

// Gives the next Frame message of a write, or nullopt after the last. It may wait.
using FrameSource = absl::FunctionRef<Result<std::optional<std::string_view>>()>;

// One call of the Frames service, apart from any transport. Each method may wait, and returns once
// all that it did or saw is durable. Every error has a detail.
class Service {
 public:
  // `function` is a constant, which names the call in the metrics.
  Service(const serve::Context& context, std::string_view version, Call& call,
          std::string_view function)
      : context_(context), version_(version), call_(call), function_(function) {}
  Service(const Service&) = delete;
  // Counts the call.
  ~Service();

  // Returns `error`. The first one, from here or from a method below, is the call's outcome.
  Failure Failed(Error error);

  std::string_view version() const { return version_; }

  Status Read(const pb::ReadRequest& request, std::string_view user_agent, FrameSink send);
  Result<pb::WriteResponse> Write(const pb::InitialWriteRequest& request, FrameSource next);
  Status Delete(const pb::DeleteRequest& request);
  Status Exec(const pb::ExecRequest& request);
  // Only for a stream: a table appears with its first write.
  Status Create(const pb::CreateRequest& request);
  // No history is kept, so there is nothing to send.
  Status History(const pb::HistoryRequest& request);

 private:
  using TableCall = absl::FunctionRef<Status(store::Session&, PathView table)>;

  Status Authenticate(const pb::Session& caller);
  Result<pb::WriteResponse> WriteToStream(const pb::InitialWriteRequest& request, FrameSource next);
  template <typename Request>
  Status OnTable(serve::Role role, const Request& request, TableCall work);

  const serve::Context& context_;
  const std::string_view version_;
  Call& call_;
  const std::string_view function_;

  const serve::Monitor::Time started_ = std::chrono::steady_clock::now();
  std::shared_ptr<const serve::AccessKey> key_;
  Path table_;
  std::optional<Code> error_;
};

// Reads a request as protobuf. Past limits::kJsonBodyBytes, not counting a write's first frame,
// it is kTooLarge.
Status ParseRequest(std::string_view message, google::protobuf::MessageLite& request);
Status ParseRequest(std::string_view message, pb::InitialWriteRequest& request);

}  // namespace sheaf::frames
