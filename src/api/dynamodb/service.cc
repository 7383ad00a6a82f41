#include "api/dynamodb/service.h"

#include <zlib.h>

#include "api/dynamodb/operations.h"
#include "api/dynamodb/tables/item_counts.h"
#include "api/dynamodb/wire/compression.h"
#include "api/dynamodb/wire/signature.h"
#include "base/hash.h"
#include "base/text.h"
#include "serve/credentials.h"
#include "store/access/caller.h"
#include "store/access/reach.h"

namespace sheaf::dynamodb {
namespace {

// A larger body takes long enough to hash and parse that it would stall an event loop.
constexpr std::size_t kNonBlockingBodyBytes = 64 * limits::kKiB;
// How often a call starts again because its table was replaced, before its client has to.
constexpr int kMostRuns = 4;

Result<Json> ParseBody(JsonParser& parser, std::string& body) {
  const Result<Json> json = parser.Parse(body);
  if (json && json->is_object()) return json;
  if (json) return WrongJsonType("the body", "an object", *json);
  // Only a value can be nested so deep, and DynamoDB has a limit of its own for that.
  const Error& error = json.error();
  if (error.code != Code::kInvalidArgument || error.detail.starts_with("JSON is nested"))
    return json;
  return Raise(Exception::kSerialization, "{}", error.detail);
}

// The API's requests on one connection.
class Runner final : public serve::RequestRunner {
 public:
  Runner(Service& service, http::RequestState& state)
      : service_(service),
        context_(service.context()),
        state_(state),
        request_(state.request),
        response_(state.response),
        verifier_(context_.keyring) {}

  std::optional<Next> Begin() override {
    if (const Status admitted = Admit(); !admitted) return Refuse(admitted.error());
    if (request_.body_complete) return std::nullopt;
    // The signature covers the body, so anyone can make the server hold one.
    state_.memory.SetUnauthenticated(!context_.keyring.is_open());
    return Next{Next::Action::kReadBody, limits::kJsonBodyBytes + 1};
  }

  std::optional<Next> Step(serve::Workspace& workspace) override {
    Status outcome = Run(workspace);
    workspace.parser.Recycle();
    if (!outcome && outcome.error().code == Code::kWouldBlock && !workspace.session.is_blocking()) {
      return std::nullopt;
    }
    if (outcome && call_.watch) return Next{Next::Action::kWait};
    // It is too late to refuse the reply to a write.
    if (outcome && operation_->role == serve::Role::kReadOnly &&
        !operation_->Has(Operation::kMayWrite)) {
      outcome = state_.memory.GrowTo(response_.body.size());
    }
    if (!outcome) return Refuse(outcome.error());
    AddHeaders();
    return Next();
  }

  Placement placement() const override {
    using enum serve::WorkerPool;
    return {operation_->Has(Operation::kScans) || call_.scans ? kScans : kShort, call_.table,
            call_.awaited_stamp.has_value() || call_.copy != 0};
  }

  Wait wait() const override { return {*call_.watch, call_.deadline}; }

  std::optional<Next> Resume(bool is_last) override {
    call_.must_answer = is_last;
    call_.watch.reset();
    return std::nullopt;
  }

  Next Refuse(const Error& error) override {
    error_ = error.code;
    SetError(response_, error, call_.error_members);
    AddHeaders();
    return {};
  }

  void End(serve::Monitor::Time started, bool is_abandoned) override {
    if (is_abandoned) error_ = Code::kUnavailable;
    const std::string_view key_name = key_ != nullptr ? key_->name : std::string_view();
    context_.monitor.Record(service_.StatsOf(*operation_),
                            {started, error_, call_.table, key_name});
    state_.memory.SetUnauthenticated(false);
    operation_ = AllOperations().data();
    key_ = nullptr;
    error_.reset();
    std::string table = std::move(call_.table);
    table.clear();
    call_ = {.table = std::move(table)};
  }

 private:
  Status Admit() {
    SHEAF_TRY(serve::RefuseForeignPages(context_.keyring, request_));
    if (request_.method != http::Method::kPost || request_.target != "/") {
      return Fail(Code::kNotImplemented,
                  "the DynamoDB API takes only POST /; give the client an endpoint without a path");
    }
    SHEAF_ASSIGN(operation_, FindOperation(request_.Header("x-amz-target").value_or("")));
    return CheckBodySize(request_.content_length.value_or(0));
  }

  Status Run(serve::Workspace& workspace) {
    if (key_ == nullptr) SHEAF_TRY(Authenticate(workspace));
    SHEAF_ASSIGN(const Json json, ParseBody(workspace.parser, request_.body));
    SHEAF_TRY(serve::RequireRole(*key_, operation_->role));
    PathView container = service_.container();
    if (const std::string_view own = serve::OnlyContainerOf(*key_); !own.empty()) {
      own_container_.Clear();
      SHEAF_TRY(own_container_.AppendName(own));
      container = own_container_;
    }
    SHEAF_TRY(store::RequireSight(*key_, container));
    const store::CallerScope caller(workspace.session, {*key_, "dynamodb", operation_->name});
    for (int runs = 1;; ++runs) {
      response_.body.clear();
      call_.error_members.clear();
      Faults faults;
      Call call{service_.counts(),  *key_,    workspace.session,   container,
                verifier_.region(), request_, Input(json, faults), response_.body,
                state_.memory,      call_};
      Status outcome = operation_->run(call);
      if (outcome || outcome.error().code != Code::kGone || runs == kMostRuns) return outcome;
    }
  }

  // Leaves the body plain.
  Status Authenticate(serve::Workspace& workspace) {
    SHEAF_TRY(CheckBodySize(request_.body.size()));
    const std::string_view encoding = request_.Header("content-encoding").value_or("identity");
    const bool is_encoded = !EqualsIgnoringCase(encoding, "identity");
    const bool is_brief = !is_encoded && request_.body.size() <= kNonBlockingBodyBytes;
    if (!is_brief) SHEAF_TRY(workspace.session.RequireBlocking());
    const Result<const serve::AccessKey*> key = verifier_.Verify(request_, context_.store.Now());
    // DynamoDB reports malformed JSON first, but a stranger gets no long work done.
    if (!key && is_brief) SHEAF_TRY(ParseBody(workspace.parser, request_.body));
    SHEAF_ASSIGN(key_, key);
    state_.memory.SetUnauthenticated(false);
    return is_encoded ? Inflate(encoding, request_.body, state_.memory) : Status();
  }

  void AddHeaders() {
    const std::string& body = response_.body;
    std::string& headers = response_.headers;
    headers.append("Content-Type: application/x-amz-json-1.0\r\n").append(request_id_header_);
    AppendInt(headers, ++requests_);
    const uLong crc = crc32_z(0, reinterpret_cast<const Bytef*>(body.data()), body.size());
    AppendInt(headers.append("\r\nx-amz-crc32: "), static_cast<std::int64_t>(crc));
    headers.append("\r\n");
  }

  Service& service_;
  const serve::Context& context_;
  http::RequestState& state_;
  http::Request& request_;
  http::Response& response_;
  SignatureVerifier verifier_;
  Path own_container_;
  const std::string request_id_header_ = fmt::format("x-amzn-RequestId: {:016X}", RandomNumber());
  std::int64_t requests_ = 0;

  const Operation* operation_ = AllOperations().data();
  const serve::AccessKey* key_ = nullptr;  // Null until the signature is verified.
  std::optional<Code> error_;
  CallState call_;
};

}  // namespace

Service::Service(const serve::Context& context, Path container)
    : context_(context), container_(std::move(container)), counts_(std::make_unique<ItemCounts>()) {
  for (const Operation& operation : AllOperations()) {
    stats_.push_back(&context.monitor.StatsOf("dynamodb", operation.name));
  }
}

Service::~Service() = default;

bool Service::Takes(const http::Request& request) {
  return request.Header("x-amz-target").has_value();
}

std::unique_ptr<serve::RequestRunner> Service::MakeRunner(http::RequestState& state) {
  return std::make_unique<Runner>(*this, state);
}

serve::RequestStats& Service::StatsOf(const Operation& operation) const {
  return *stats_[&operation - AllOperations().data()];
}

}  // namespace sheaf::dynamodb
