#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "frames.pb.h"
#include "frames/call.h"
#include "frames/call_pool.h"
#include "frames/table_read.h"
#include "ops/context.h"

namespace sheaf::frames {

// Gives the next Frame message of a write, or nullopt after the last. It may wait.
using FrameSource = absl::FunctionRef<Result<std::optional<std::string_view>>()>;

// One call of the Frames service, apart from any transport. Each method may wait, and returns once
// all that it did or saw is durable. Every error has a detail.
class Service {
 public:
  Service(const ops::Context& context, CallPool& pool, std::string_view version, Call& call)
      : context_(context), pool_(pool), version_(version), call_(call) {}

  std::string_view version() const { return version_; }

  Status Read(const pb::ReadRequest& request, std::string_view user_agent, FrameSink send) const;
  Result<pb::WriteResponse> Write(const pb::InitialWriteRequest& request, FrameSource next) const;
  Status Delete(const pb::DeleteRequest& request) const;
  Status Exec(const pb::ExecRequest& request) const;
  // Always fails: a table appears with its first write.
  Status Create(const pb::SessionRequest& request) const;
  // No history is kept, so there is nothing to send.
  Status History(const pb::SessionRequest& request) const;

 private:
  using TableCall = absl::FunctionRef<Status(store::Session&, PathView table)>;

  Result<std::shared_ptr<const ops::AccessKey>> Authenticate(const pb::Session& caller) const;
  template <typename Request>
  Status OnTable(std::string_view function, ops::Role role, const Request& request,
                 TableCall work) const;

  const ops::Context& context_;
  CallPool& pool_;
  const std::string_view version_;
  Call& call_;
};

// Reads a request as protobuf. Past limits::kJsonBodyBytes, not counting a write's first frame,
// it is kTooLarge.
Status ParseRequest(std::string_view message, google::protobuf::MessageLite& request);
Status ParseRequest(std::string_view message, pb::InitialWriteRequest& request);

}  // namespace sheaf::frames
