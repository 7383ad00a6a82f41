#include "frames/grpc_server.h"

// gRPC's C interface compiles in a tenth of the time of its C++ one.
#include <grpc/byte_buffer.h>
#include <grpc/byte_buffer_reader.h>
#include <grpc/compression.h>
#include <grpc/grpc.h>
#include <grpc/grpc_security.h>
#include <grpc/support/log.h>

#include <array>

#include "base/limits.h"

namespace sheaf::frames {
namespace {

gpr_timespec Never() { return gpr_inf_future(GPR_CLOCK_MONOTONIC); }

gpr_timespec After(std::chrono::seconds wait) {
  return gpr_time_add(gpr_now(GPR_CLOCK_MONOTONIC),
                      gpr_time_from_seconds(wait.count(), GPR_TIMESPAN));
}

std::string_view View(const grpc_slice& slice) {
  return {reinterpret_cast<const char*>(GRPC_SLICE_START_PTR(slice)), GRPC_SLICE_LENGTH(slice)};
}

grpc_status_code StatusCodeOf(Code code) {
  switch (code) {
    case Code::kInvalidArgument: return GRPC_STATUS_INVALID_ARGUMENT;
    case Code::kNotFound:
    case Code::kContainerNotFound: return GRPC_STATUS_NOT_FOUND;
    case Code::kConditionFailed:
    case Code::kNotEmpty:
    case Code::kStaleToken: return GRPC_STATUS_FAILED_PRECONDITION;
    case Code::kItemExists: return GRPC_STATUS_ALREADY_EXISTS;
    case Code::kTooLarge: return GRPC_STATUS_RESOURCE_EXHAUSTED;
    case Code::kUnauthenticated: return GRPC_STATUS_UNAUTHENTICATED;
    case Code::kNotImplemented: return GRPC_STATUS_UNIMPLEMENTED;
    case Code::kUnavailable:
    case Code::kWouldBlock: return GRPC_STATUS_ABORTED;
    case Code::kOutcomeUnknown:
    case Code::kStorage: break;
  }
  return GRPC_STATUS_INTERNAL;
}

// Each call has a completion queue of its own, on which its thread waits for one step at a time.
class Call final : public GrpcCall {
 public:
  Call() {
    grpc_call_details_init(&details_);
    grpc_metadata_array_init(&metadata_);
  }
  Call(const Call&) = delete;

  ~Call() override {
    grpc_metadata_array_destroy(&metadata_);
    grpc_call_details_destroy(&details_);
    if (call_ != nullptr) grpc_call_unref(call_);
    grpc_completion_queue_destroy(queue_);
  }

  // Waits for a client's next call. False once the server is shutting down.
  bool Accept(grpc_server* server, grpc_completion_queue* arrivals) {
    return grpc_server_request_call(server, &call_, &details_, &metadata_, queue_, arrivals,
                                    this) == GRPC_CALL_OK &&
           grpc_completion_queue_pluck(arrivals, this, Never(), nullptr).success != 0;
  }

  std::string_view method() const override { return View(details_.method); }

  std::string_view user_agent() const override {
    for (std::size_t i = 0; i < metadata_.count; ++i) {
      if (View(metadata_.metadata[i].key) == "user-agent") return View(metadata_.metadata[i].value);
    }
    return {};
  }

  Result<std::optional<std::string_view>> Receive() override {
    grpc_byte_buffer* buffer = nullptr;
    grpc_op step{.op = GRPC_OP_RECV_MESSAGE};
    step.data.recv_message.recv_message = &buffer;
    const Status received = Run(step);
    const std::unique_ptr<grpc_byte_buffer, decltype(&grpc_byte_buffer_destroy)> owner(
        buffer, &grpc_byte_buffer_destroy);
    SHEAF_TRY(received);
    if (buffer == nullptr) return std::nullopt;

    message_.clear();
    message_.reserve(grpc_byte_buffer_length(buffer));
    grpc_byte_buffer_reader reader;
    grpc_byte_buffer_reader_init(&reader, buffer);
    for (grpc_slice* part = nullptr; grpc_byte_buffer_reader_peek(&reader, &part) != 0;) {
      message_.append(View(*part));
    }
    grpc_byte_buffer_reader_destroy(&reader);
    return message_;
  }

  Status Send(std::string_view message) override {
    SHEAF_TRY(BeginReply());
    grpc_slice slice = grpc_slice_from_copied_buffer(message.data(), message.size());
    grpc_op step{.op = GRPC_OP_SEND_MESSAGE};
    step.data.send_message.send_message = grpc_raw_byte_buffer_create(&slice, 1);
    grpc_slice_unref(slice);
    Status sent = Run(step);
    grpc_byte_buffer_destroy(step.data.send_message.send_message);
    return sent;
  }

  Status Finish(const Status& outcome) {
    SHEAF_TRY(BeginReply());
    grpc_slice detail =
        grpc_slice_from_copied_string(outcome ? "" : outcome.error().detail.c_str());
    grpc_op step{.op = GRPC_OP_SEND_STATUS_FROM_SERVER};
    step.data.send_status_from_server.status =
        outcome ? GRPC_STATUS_OK : StatusCodeOf(outcome.error().code);
    step.data.send_status_from_server.status_details = &detail;
    Status sent = Run(step);
    grpc_slice_unref(detail);
    return sent;
  }

 private:
  Status BeginReply() {
    if (std::exchange(replying_, true)) return {};
    return Run({.op = GRPC_OP_SEND_INITIAL_METADATA});
  }

  Status Run(const grpc_op& step) {
    if (grpc_call_start_batch(call_, &step, 1, this, nullptr) == GRPC_CALL_OK) {
      const grpc_event event =
          grpc_completion_queue_pluck(queue_, this, After(limits::kIdleConnection), nullptr);
      if (event.type == GRPC_QUEUE_TIMEOUT) {
        grpc_call_cancel(call_, nullptr);
        grpc_completion_queue_pluck(queue_, this, Never(), nullptr);
      } else if (event.success != 0) {
        return {};
      }
    }
    return Fail(Code::kUnavailable, "the call was cancelled");
  }

  grpc_completion_queue* const queue_ = grpc_completion_queue_create_for_pluck(nullptr);
  grpc_call* call_ = nullptr;
  grpc_call_details details_{};
  grpc_metadata_array metadata_{};
  std::string message_;
  bool replying_ = false;
};

grpc_server* CreateServer() {
  // The library logs what clients get wrong, which they are told, and a failure to bind.
  gpr_set_log_function([](gpr_log_func_args*) {});
  grpc_init();
  const auto setting = [](const char* name, int value) {
    return grpc_arg{GRPC_ARG_INTEGER, const_cast<char*>(name), {.integer = value}};
  };
  std::array settings = {
      setting(GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH, limits::kFramesMessageBytes),
      // Otherwise two servers could share a port, and split the calls between their stores.
      setting(GRPC_ARG_ALLOW_REUSEPORT, 0),
      // The limit on a message would not bound its inflated size.
      setting(GRPC_COMPRESSION_CHANNEL_ENABLED_ALGORITHMS_BITSET, 1 << GRPC_COMPRESS_NONE),
  };
  const grpc_channel_args arguments{settings.size(), settings.data()};
  return grpc_server_create(&arguments, nullptr);
}

class RunningServer final : public GrpcServer {
 public:
  RunningServer(const std::string& address, ThreadPool& pool, Handler handler)
      : pool_(pool), handler_(std::move(handler)) {
    grpc_server_register_completion_queue(server_, arrivals_, nullptr);
    grpc_server_credentials* plain_text = grpc_insecure_server_credentials_create();
    port_ = grpc_server_add_http2_port(server_, address.c_str(), plain_text);
    grpc_server_credentials_release(plain_text);
    grpc_server_start(server_);
    acceptor_ = std::thread(&RunningServer::AcceptCalls, this);
  }

  ~RunningServer() override {
    grpc_server_shutdown_and_notify(server_, arrivals_, this);
    acceptor_.join();
    std::unique_lock lock(mutex_);
    const auto all_ended = [this] { return calls_ == 0; };
    call_ended_.wait_for(lock, limits::kShutdownPatience, all_ended);
    // Also closes idle connections, whose clients may take long to answer a polite request.
    grpc_server_cancel_all_calls(server_);
    call_ended_.wait(lock, all_ended);
    grpc_completion_queue_pluck(arrivals_, this, Never(), nullptr);
    grpc_server_destroy(server_);
    grpc_completion_queue_destroy(arrivals_);
    grpc_shutdown_blocking();
  }

  std::uint16_t port() const override { return port_; }

 private:
  void AcceptCalls() {
    while (true) {
      auto call = std::make_shared<Call>();
      if (!call->Accept(server_, arrivals_)) return;
      const std::lock_guard lock(mutex_);
      ++calls_;
      pool_.Submit([this, call = std::move(call)](std::size_t) mutable { Serve(std::move(call)); });
    }
  }

  void Serve(std::shared_ptr<Call> call) {
    // If the status cannot be sent, nobody is left to tell.
    std::ignore = call->Finish(handler_(*call));
    call.reset();
    const std::lock_guard lock(mutex_);
    --calls_;
    call_ended_.notify_all();
  }

  ThreadPool& pool_;
  const Handler handler_;
  grpc_server* const server_ = CreateServer();
  grpc_completion_queue* const arrivals_ = grpc_completion_queue_create_for_pluck(nullptr);
  int port_ = 0;
  std::thread acceptor_;
  std::mutex mutex_;
  std::condition_variable call_ended_;
  std::size_t calls_ = 0;
};

}  // namespace

Result<std::unique_ptr<GrpcServer>> GrpcServer::Start(const std::string& address, ThreadPool& pool,
                                                      Handler handler) {
  auto server = std::make_unique<RunningServer>(address, pool, std::move(handler));
  if (server->port() == 0) {
    return Fail(Code::kUnavailable, "cannot listen on {}: the port is taken or not permitted",
                address);
  }
  return server;
}

}  // namespace sheaf::frames
