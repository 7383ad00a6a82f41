#include "api/frames/transport/grpc_server.h"

// gRPC's C interface compiles in a tenth of the time of its C++ one.
#include <grpc/byte_buffer.h>
#include <grpc/byte_buffer_reader.h>
#include <grpc/compression.h>
#include <grpc/grpc.h>
#include <grpc/grpc_posix.h>
#include <grpc/grpc_security.h>
#include <grpc/support/log.h>
#include <unistd.h>

#include <array>
#include <map>
#include <span>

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
    case Code::kNotStream:
    case Code::kNoSuchShard:
    case Code::kFewerShards:
    case Code::kIllegalLocation:
    case Code::kInvalidArgument: return GRPC_STATUS_INVALID_ARGUMENT;
    case Code::kNotFound:
    case Code::kContainerNotFound: return GRPC_STATUS_NOT_FOUND;
    case Code::kConditionFailed:
    case Code::kNotEmpty:
    case Code::kGone:
    case Code::kStaleToken: return GRPC_STATUS_FAILED_PRECONDITION;
    case Code::kItemExists: return GRPC_STATUS_ALREADY_EXISTS;
    case Code::kNoSpace:
    case Code::kTooLarge: return GRPC_STATUS_RESOURCE_EXHAUSTED;
    case Code::kUnauthenticated: return GRPC_STATUS_UNAUTHENTICATED;
    case Code::kForbidden: return GRPC_STATUS_PERMISSION_DENIED;
    case Code::kNotImplemented: return GRPC_STATUS_UNIMPLEMENTED;
    case Code::kUnavailable:
    case Code::kRestart:
    case Code::kWouldBlock: return GRPC_STATUS_ABORTED;
    case Code::kOutcomeUnknown:
    case Code::kStorage: break;
  }
  return GRPC_STATUS_INTERNAL;
}

// Each call has a completion queue of its own, on which its thread waits for one step at a time.
class ServedCall final : public GrpcCall {
 public:
  // Asks for a client's next call. `arrivals` then gives an event with this object as its tag.
  ServedCall(grpc_server* server, grpc_completion_queue* arrivals, http::Capacity& capacity,
             CallPool& pool)
      : limits_(capacity.limits()), pool_(pool), memory_(capacity) {
    memory_.SetUnauthenticated(true);
    grpc_call_details_init(&details_);
    grpc_metadata_array_init(&metadata_);
    const grpc_call_error error =
        grpc_server_request_call(server, &call_, &details_, &metadata_, queue_, arrivals, this);
    GPR_ASSERT(error == GRPC_CALL_OK);
  }
  ServedCall(const ServedCall&) = delete;

  ~ServedCall() override {
    // A queue must be drained before it is destroyed. Cancelling spares the wait for a client that
    // has not ended its side, and does nothing to a status that was sent.
    if (is_open_) {
      grpc_call_cancel(call_, nullptr);
      grpc_completion_queue_pluck(queue_, &was_cancelled_, Never(), nullptr);
    }
    grpc_metadata_array_destroy(&metadata_);
    grpc_call_details_destroy(&details_);
    if (call_ != nullptr) grpc_call_unref(call_);
    grpc_completion_queue_shutdown(queue_);
    grpc_completion_queue_destroy(queue_);
  }

  // Call it once the call has arrived, and then either Finish or Refuse.
  void Begin() {
    authentication_deadline_ = After(limits_.client_timeout);
    grpc_op step{.op = GRPC_OP_RECV_CLOSE_ON_SERVER};
    step.data.recv_close_on_server.cancelled = &was_cancelled_;
    is_open_ = grpc_call_start_batch(call_, &step, 1, &was_cancelled_, nullptr) == GRPC_CALL_OK;
  }

  // Called each second, on another thread than the call's.
  void Tick() {
    if (is_open_ && grpc_completion_queue_pluck(queue_, &was_cancelled_, After({}), nullptr).type ==
                        GRPC_OP_COMPLETE) {
      is_open_ = false;
      if (was_cancelled_ != 0) cancellation_.Raise(Cancellation::Reason::kClientLeft);
    }
    if (!awaits_client_ && ++seconds_at_work_ > limits_.request_timeout.count()) {
      cancellation_.Raise(Cancellation::Reason::kTimeIsUp);
    }
  }

  // Called after each Tick of a shutdown.
  void TickShutdown() {
    if (is_authenticated_ && !awaits_client_) return;
    if (++shutdown_seconds_ <= limits::kShutdownStallTimeout.count()) return;
    Refuse({Code::kUnavailable,
            "the server is stopping, and the client kept the call waiting; try again later"});
  }

  // Call it on the call's thread, before its handler.
  void Occupy(CallPool::Place place) { place_ = place; }

  const Cancellation& cancellation() const override { return cancellation_; }

  Status MarkAuthenticated() override {
    SHEAF_TRY(pool_.Keep(place_));
    memory_.SetUnauthenticated(false);
    is_authenticated_ = true;
    return {};
  }

  std::string_view method() const override { return View(details_.method); }

  std::optional<std::string_view> Header(std::string_view name) const override {
    for (const grpc_metadata& field : std::span(metadata_.metadata, metadata_.count)) {
      if (View(field.key) == name) return View(field.value);
    }
    return std::nullopt;
  }

  Result<std::optional<std::string_view>> Receive() override {
    grpc_byte_buffer* buffer = nullptr;
    grpc_op step{.op = GRPC_OP_RECV_MESSAGE};
    step.data.recv_message.recv_message = &buffer;
    const Status received = Run(step);
    const std::unique_ptr<grpc_byte_buffer, decltype(&grpc_byte_buffer_destroy)> owner(
        buffer, &grpc_byte_buffer_destroy);
    SHEAF_TRY(received);
    if (buffer == nullptr) {
      // A cancelled stream ends as a complete one does, but nothing can be sent on it.
      SHEAF_TRY(BeginReply());
      return std::nullopt;
    }
    SHEAF_TRY(memory_.GrowTo(grpc_byte_buffer_length(buffer)));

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
    memory_.ForceTo(message.size());
    grpc_slice slice = grpc_slice_from_copied_buffer(message.data(), message.size());
    grpc_op step{.op = GRPC_OP_SEND_MESSAGE};
    step.data.send_message.send_message = grpc_raw_byte_buffer_create(&slice, 1);
    grpc_slice_unref(slice);
    Status sent = Run(step);
    grpc_byte_buffer_destroy(step.data.send_message.send_message);
    return sent;
  }

  // Ends the call without waiting for its client. Safe from any thread.
  void Refuse(const Error& cause) {
    const Error error = Qualified(cause);
    is_refused_ = true;
    grpc_call_cancel_with_status(call_, StatusCodeOf(error.code), error.detail.c_str(), nullptr);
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

  // A failure ends the call.
  Status Run(const grpc_op& step) {
    grpc_event event{.type = GRPC_QUEUE_SHUTDOWN};
    if (grpc_call_start_batch(call_, &step, 1, this, nullptr) == GRPC_CALL_OK) {
      awaits_client_ = true;
      event = grpc_completion_queue_pluck(
          queue_, this, is_authenticated_ ? After(limits_.idle_timeout) : authentication_deadline_,
          nullptr);
      seconds_at_work_ = 0;
      if (is_authenticated_) shutdown_seconds_ = 0;
      awaits_client_ = false;
    }
    if (event.type == GRPC_OP_COMPLETE && event.success != 0 && !is_refused_) return {};
    const Error late{Code::kUnavailable,
                     "the client kept the call waiting past the server's "
                     "--client-timeout or --idle-timeout"};
    if (event.type != GRPC_QUEUE_TIMEOUT) {
      grpc_call_cancel(call_, nullptr);
      return Fail(Code::kUnavailable, "the call was cancelled");
    }
    Refuse(late);
    grpc_completion_queue_pluck(queue_, this, Never(), nullptr);
    return Fail(late);
  }

  const http::Limits& limits_;
  CallPool& pool_;
  CallPool::Place place_ = 0;
  http::MemoryShare memory_;
  grpc_completion_queue* const queue_ = grpc_completion_queue_create_for_pluck(nullptr);
  grpc_call* call_ = nullptr;
  grpc_call_details details_{};
  grpc_metadata_array metadata_{};
  std::string message_;
  bool replying_ = false;
  gpr_timespec authentication_deadline_{};
  std::atomic<bool> is_authenticated_ = false;
  std::atomic<bool> is_refused_ = false;

  bool is_open_ = false;  // The event of its closing is still to be taken.
  int was_cancelled_ = 0;
  Cancellation cancellation_;
  std::atomic<bool> awaits_client_ = false;
  std::atomic<std::int64_t> seconds_at_work_ = 0;
  std::atomic<std::int64_t> shutdown_seconds_ = 0;
};

grpc_server* CreateServer(const http::Limits& load) {
  // Silences gRPC's log. It reports clients' mistakes, which their replies report already.
  gpr_set_log_function([](gpr_log_func_args*) {});
  grpc_init();
  // For messages that have not arrived whole. Past it, gRPC cancels calls, with a message that
  // names no remedy, so it leaves room for any one that Receive would refuse.
  grpc_resource_quota* const quota = grpc_resource_quota_create("frames");
  grpc_resource_quota_resize(quota, std::max(load.memory_bytes, 2 * limits::kFramesMessageBytes));
  const auto setting = [](const char* name, std::int64_t value) {
    return grpc_arg{GRPC_ARG_INTEGER,
                    const_cast<char*>(name),
                    {.integer = static_cast<int>(std::min<std::int64_t>(value, INT32_MAX))}};
  };
  std::array settings = {
      grpc_arg{GRPC_ARG_POINTER,
               const_cast<char*>(GRPC_ARG_RESOURCE_QUOTA),
               {.pointer = {quota, grpc_resource_quota_arg_vtable()}}},
      setting(GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH, limits::kFramesMessageBytes),
      setting(GRPC_ARG_MAX_CONCURRENT_STREAMS, 2 * limits::kFramesCalls),
      setting(GRPC_ARG_MAX_CONNECTION_IDLE_MS, load.idle_timeout / std::chrono::milliseconds(1)),
      // The limit on a message would not bound its inflated size.
      setting(GRPC_COMPRESSION_CHANNEL_ENABLED_ALGORITHMS_BITSET, 1 << GRPC_COMPRESS_NONE),
  };
  const grpc_channel_args arguments{settings.size(), settings.data()};
  grpc_server* const server = grpc_server_create(&arguments, nullptr);
  grpc_resource_quota_unref(quota);
  return server;
}

class RunningServer final : public GrpcServer {
 public:
  RunningServer(http::Capacity& capacity, CallPool& pool, Handler handler, RefusalCounter count)
      : capacity_(capacity), pool_(pool), handler_(std::move(handler)), count_(std::move(count)) {
    grpc_server_register_completion_queue(server_, arrivals_, nullptr);
    grpc_server_start(server_);
    acceptor_ = std::thread(&RunningServer::AcceptCalls, this);
  }

  // The library itself is left running: shutting it down can wait ten seconds for an idle poller.
  ~RunningServer() override {
    grpc_server_destroy(server_);
    grpc_completion_queue_shutdown(arrivals_);
    grpc_completion_queue_destroy(arrivals_);
  }

  void Adopt(int descriptor) override {
    const std::lock_guard lock(adoption_mutex_);
    if (is_stopping_) {
      close(descriptor);
      return;
    }
    grpc_server_credentials* const plain_text = grpc_insecure_server_credentials_create();
    grpc_server_add_channel_from_fd(server_, descriptor, plain_text);
    grpc_server_credentials_release(plain_text);
  }

  void Stop() override {
    {
      const std::lock_guard lock(adoption_mutex_);
      is_stopping_ = true;
    }
    grpc_server_shutdown_and_notify(server_, arrivals_, this);
    acceptor_.join();
    std::unique_lock lock(mutex_);
    const auto all_ended = [this] { return calls_.empty(); };
    while (!call_ended_.wait_for(lock, std::chrono::seconds(1), all_ended)) {
      for (const auto& [call, owner] : calls_) {
        call->Tick();
        call->TickShutdown();
      }
    }
    // Closes idle connections, whose clients may be slow to acknowledge a graceful shutdown.
    grpc_server_cancel_all_calls(server_);
    grpc_completion_queue_pluck(arrivals_, this, Never(), nullptr);
  }

 private:
  void AcceptCalls() {
    gpr_timespec next_tick = After(std::chrono::seconds(1));
    while (true) {
      auto call = std::make_unique<ServedCall>(server_, arrivals_, capacity_, pool_);
      grpc_event event;
      do {
        event = grpc_completion_queue_pluck(arrivals_, call.get(), next_tick, nullptr);
        if (gpr_time_cmp(After({}), next_tick) < 0) continue;
        next_tick = After(std::chrono::seconds(1));
        const std::lock_guard lock(mutex_);
        for (const auto& [running, owner] : calls_) running->Tick();
      } while (event.type == GRPC_QUEUE_TIMEOUT);
      if (event.success == 0) return;
      Start(std::move(call));
    }
  }

  void Start(std::unique_ptr<ServedCall> call) {
    ServedCall& arrived = *call;
    arrived.Begin();
    const std::lock_guard lock(mutex_);
    const Status begun =
        pool_.Submit([this, &arrived](CallPool::Place place) { Serve(arrived, place); },
                     [&arrived](const Error& error) { arrived.Refuse(error); });
    if (begun) {
      calls_.emplace(&arrived, std::move(call));
      return;
    }
    count_(begun.error());
    arrived.Refuse(begun.error());
  }

  void Serve(ServedCall& call, CallPool::Place place) {
    call.Occupy(place);
    // If the status cannot be sent, nobody is left to tell.
    std::ignore = call.Finish(handler_(call));
    std::ignore = pool_.Keep(place);  // An eviction must not outlive the call.
    const std::lock_guard lock(mutex_);
    calls_.erase(&call);
    call_ended_.notify_all();
  }

  http::Capacity& capacity_;
  CallPool& pool_;
  const Handler handler_;
  const RefusalCounter count_;
  grpc_server* const server_ = CreateServer(capacity_.limits());
  grpc_completion_queue* const arrivals_ = grpc_completion_queue_create_for_pluck(nullptr);
  std::thread acceptor_;
  std::mutex adoption_mutex_;
  bool is_stopping_ = false;
  std::mutex mutex_;
  std::condition_variable call_ended_;
  std::map<ServedCall*, std::unique_ptr<ServedCall>> calls_;
};

}  // namespace

std::unique_ptr<GrpcServer> GrpcServer::Start(http::Capacity& capacity, CallPool& pool,
                                              Handler handler, RefusalCounter count) {
  return std::make_unique<RunningServer>(capacity, pool, std::move(handler), std::move(count));
}

}  // namespace sheaf::frames
