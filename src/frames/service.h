#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "frames.pb.h"
#include "frames/table_read.h"
#include "store/store.h"

namespace sheaf::frames {

// Gives the next Frame message of a write, or nullopt after the last. It may wait.
using FrameSource = absl::FunctionRef<Result<std::optional<std::string_view>>()>;

// The calls of the Frames service, apart from any transport. Each may wait, and returns once all
// that it did or saw is durable. Every error has a detail. Safe to use from any thread.
class Service {
 public:
  Service(store::Store& store, std::string access_key, std::string version)
      : store_(store), access_key_(std::move(access_key)), version_(std::move(version)) {}

  const std::string& version() const { return version_; }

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

  Status Authenticate(const pb::Session& caller) const;
  Status OnTable(const pb::Session& caller, std::string_view backend, std::string_view table,
                 TableCall call) const;

  store::Store& store_;
  const std::string access_key_;
  const std::string version_;
};

// Reads a request as protobuf. Past limits::kJsonBodyBytes, not counting a write's first frame,
// it is kTooLarge.
Status ParseRequest(std::string_view message, google::protobuf::MessageLite& request);
Status ParseRequest(std::string_view message, pb::InitialWriteRequest& request);

}  // namespace sheaf::frames
