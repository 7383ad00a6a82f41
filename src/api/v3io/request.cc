#include "api/v3io/request.h"

#include "api/v3io/admin/console.h"
#include "api/v3io/admin/status_pages.h"
#include "api/v3io/errors.h"
#include "api/v3io/files/listings.h"
#include "api/v3io/functions.h"
#include "api/v3io/tables/request_rows.h"
#include "base/log.h"
#include "base/text.h"
#include "store/access/caller.h"
#include "store/access/reach.h"
#include "store/catalog/directories.h"

namespace sheaf::v3io {
namespace {

using Action = WebRequest::Next::Action;

// A larger body takes long enough to parse that it would stall an event loop.
constexpr std::size_t kNonBlockingJsonBytes = 64 * limits::kKiB;

Status CheckJsonSize(std::uint64_t bytes) {
  if (bytes <= limits::kJsonBodyBytes) return {};
  return Fail(Code::kTooLarge,
              "the request's body has at least {} bytes and the limit is {}; send less at a time",
              bytes, limits::kJsonBodyBytes);
}

// Ignoring one would skip a guard that the client relies on.
Status RefuseHttpConditions(const http::Request& request) {
  for (const std::string_view name :
       {"If-Match", "If-None-Match", "If-Modified-Since", "If-Unmodified-Since"}) {
    if (request.Header(name)) {
      return Invalid("a write does not take the header {}; use a ConditionExpression", name);
    }
  }
  return {};
}

// A container's name has a letter, so digits alone are its id.
Status ReplaceContainerId(store::Session& session, Path& path) {
  const std::string_view first = path.view().container();
  if (first.empty() || first.front() > '9') return {};
  const std::optional<std::int64_t> id = ParseInt(first);
  if (!id) return {};
  SHEAF_ASSIGN(const auto containers, store::ListContainers(session));
  for (const store::Container& container : containers) {
    if (static_cast<std::int64_t>(container.id) != *id) continue;
    SHEAF_ASSIGN(path, Path::Parse(container.name + '/' + std::string(path.view().inside())));
  }
  return {};
}

// HTTP/1.1 lets a client send the whole URL.
std::string_view WithoutOrigin(std::string_view target) {
  if (target.starts_with("http://") || target.starts_with("https://")) {
    target.remove_prefix(std::min(target.find_first_of("/?", target.find(':') + 3), target.size()));
  }
  return target;
}

Status ParseTarget(store::Session& session, std::string_view text, Scratch& scratch) {
  Target& target = scratch.target;
  target.query = WithoutOrigin(text);
  const std::string_view escaped = TakeUntil(target.query, '?');
  if (!escaped.starts_with('/')) return Invalid("the path {} must start with '/'", Quote(escaped));
  scratch.unescaped.clear();
  if (!http::AppendUnescaped(scratch.unescaped, escaped)) {
    return Invalid("the path {} has a '%' without two hexadecimal digits; write it as %25",
                   Quote(escaped));
  }
  target.trailing_slash = scratch.unescaped.ends_with('/');
  SHEAF_TRY(target.path.Append(scratch.unescaped));
  return ReplaceContainerId(session, target.path);
}

}  // namespace

std::optional<WebRequest::Next> WebRequest::Begin() {
  const Result<std::size_t> wanted = Admit();
  if (!wanted) return Refuse(wanted.error());
  if (request_.body_complete || *wanted == 0) return std::nullopt;
  return Next{Action::kReadBody, *wanted};
}

Result<std::size_t> WebRequest::Admit() {
  Result<const Route*> route = FindRoute(request_);
  if (route) route_ = *route;
  // A load balancer has no key, and uses any name for the host. Any site may link to the console.
  if (route_ == &RouteOf(Plain::kHealth) || route_ == &RouteOf(Plain::kConsole)) return 0;
  SHEAF_TRY(serve::RefuseForeignPages(context_.keyring, request_));
  SHEAF_ASSIGN(key_, keys_.Find(request_));
  SHEAF_TRY(std::move(route));
  SHEAF_TRY(route_->Has(Route::kWholeStore) ? serve::RequireWholeStore(*key_, route_->role)
                                            : serve::RequireRole(*key_, route_->role));
  if (route_ == &RouteOf(Plain::kMetrics) && !key_->tables.empty()) {
    return Fail(Code::kForbidden,
                "the metrics are of the whole server, and the access key '{}' is only for some "
                "tables; use another key",
                key_->name);
  }
  if (route_->Has(Route::kWrites)) SHEAF_TRY(RefuseHttpConditions(request_));

  if (route_->run != nullptr) {
    SHEAF_TRY(CheckJsonSize(request_.content_length.value_or(0)));
    return limits::kJsonBodyBytes + 1;
  }
  if (route_ != &RouteOf(Plain::kPutObject)) return 0;
  SHEAF_TRY(ObjectWriter::Check(request_));
  writer_.emplace(context_.store);
  state_.streams = true;
  return kPartBytes;
}

std::optional<WebRequest::Next> WebRequest::Step(serve::Workspace& workspace) {
  const bool was_sending = is_sending();
  Scratch& scratch = service_.ScratchOf(workspace);
  Result<Next> next = Run(workspace, scratch);
  const bool must_wait =
      !next && next.error().code == Code::kWouldBlock && !workspace.session.is_blocking();
  if (must_wait || std::exchange(progress_.yields, false)) {
    if (was_sending) return std::nullopt;
    response_.Clear();
    NoteTable(scratch.target);
    return std::nullopt;
  }
  if (next && waiting_.watch) {
    response_.Clear();
    return Next{Action::kWait};
  }
  if (next && !was_sending && !route_->Has(Route::kWrites)) {
    if (Status held = state_.memory.GrowTo(response_.body.size()); !held) next = Fail(held.error());
  }
  if (next) {
    state_.streams |= next->action == Action::kSendFirstPart;
    return *next;
  }
  if (!was_sending) return Refuse(next.error());
  LogError(next.error().detail);
  error_ = next.error().code;
  return Next{Action::kAbort};
}

void WebRequest::NoteTable(const Target& target) {
  const PathView path = target.path;
  const bool is_item =
      route_->Has(Route::kNamesItem) && !target.trailing_slash && !path.is_container();
  table_ = is_item ? path.parent().text() : path.text();
}

WebRequest::Placement WebRequest::placement() const {
  using enum serve::WorkerPool;
  Placement placement{route_->Has(Route::kScans) ? kScans : kShort, table_,
                      is_sending() || transfer_ != nullptr || waiting_.began};
  if (route_ == &RouteOf(Plain::kMetrics)) placement.pool = kReports;
  return placement;
}

std::optional<WebRequest::Next> WebRequest::Resume(bool is_last) {
  waiting_.watch.reset();
  waiting_.is_over = is_last;
  // The key may have been revoked meanwhile.
  const Result<const serve::AccessKey*> key = keys_.Find(request_);
  key_ = key.value_or(nullptr);
  if (!key) return Refuse(key.error());
  return std::nullopt;
}

WebRequest::Next WebRequest::Refuse(const Error& error) {
  writer_.reset();
  reader_.reset();
  transfer_.reset();
  is_transfer_sending_ = false;
  state_.streams = false;
  error_ = error.code;
  (route_->Has(Route::kStream) ? SetStreamError : SetError)(response_, error);
  return {};
}

void WebRequest::End(serve::Monitor::Time started, bool is_abandoned) {
  if (is_abandoned) error_ = Code::kUnavailable;
  const std::string_view key_name = key_ != nullptr ? key_->name : std::string_view();
  context_.monitor.Record(service_.StatsOf(*route_), {started, error_, path(), key_name});
  progress_ = {};
  waiting_ = {};
  route_ = &RouteOf(Plain::kUnknown);
  key_ = nullptr;
  error_.reset();
}

std::string_view WebRequest::path() const {
  std::string_view target = WithoutOrigin(request_.target);
  return target.starts_with('/') ? TakeUntil(target, '?') : "";
}

Result<WebRequest::Next> WebRequest::Run(serve::Workspace& workspace, Scratch& scratch) {
  store::Session& session = workspace.session;
  scratch.target.path.Clear();
  std::optional<store::CallerScope> caller;
  if (key_ != nullptr) caller.emplace(session, store::Caller{*key_, "web", route_->name});
  if (reader_) {
    SHEAF_TRY(reader_->ReadPart(session, state_));
    if (reader_->finished()) reader_.reset();
    return Next{.action = Action::kSendPart, .last = !reader_};
  }
  if (route_->transfer != nullptr) return RunTransfer(session, scratch);
  if (route_ == &RouteOf(Plain::kHealth)) {
    ReportHealth(context_, response_);
  } else if (route_ == &RouteOf(Plain::kMetrics)) {
    SHEAF_TRY(ReportMetrics(context_, session, response_));
  } else if (route_ == &RouteOf(Plain::kConsole)) {
    ServeConsole(path(), response_);
  } else {
    return RunOnTarget(workspace, scratch);
  }
  return Next();
}

Result<WebRequest::Next> WebRequest::RunOnTarget(serve::Workspace& workspace, Scratch& scratch) {
  store::Session& session = workspace.session;
  SHEAF_TRY(ParseTarget(session, request_.target, scratch));
  const PathView path = scratch.target.path;
  // The store checks all that the request touches. A GET's URL may hold an inode, and not a path.
  if (!path.empty()) {
    SHEAF_TRY(
        store::RequireSight(*key_, route_ == &RouteOf(Plain::kGetObject) ? path.root() : path));
  }
  if (route_->run == nullptr && !route_->Has(Route::kWrites)) return Read(session, scratch.target);
  if (route_->Has(Route::kWholeStore) || route_->Has(Route::kOfKey)) {
    if (!path.empty()) return Invalid("{} is for the whole store; send it to /", route_->name);
    SHEAF_TRY(session.RequireBlocking());
  } else if (path.empty()) {
    return Invalid("the URL names no container; start its path with one, such as /bigdata/");
  }

  if (route_->run != nullptr) {
    SHEAF_TRY(CheckJsonSize(request_.body.size()));
    const bool large = request_.body.size() > kNonBlockingJsonBytes;
    if (large) SHEAF_TRY(session.RequireBlocking());
    // Its reply cannot be refused afterwards.
    if (route_->Has(Route::kLargeReply)) SHEAF_TRY(state_.memory.HasRoomFor(limits::kMiB));
    Status called = CallFunction(workspace, scratch);
    scratch.decoder.Reset(large);
    workspace.parser.Recycle();
    SHEAF_TRY(std::move(called));
  } else if (writer_) {
    SHEAF_TRY(writer_->Step(session, scratch.target, request_, response_));
    if (!request_.body_complete) return Next{Action::kReadBody, kPartBytes};
    writer_.reset();
  } else {
    SHEAF_TRY(DeletePath(session, scratch.target, response_));
  }
  return Next();
}

Result<WebRequest::Next> WebRequest::Read(store::Session& session, const Target& target) {
  if (target.path.view().empty()) {
    SHEAF_TRY(ListContainers(session, response_));
    return Next();
  }
  if (request_.method == http::Method::kHead) {
    SHEAF_ASSIGN(const std::uint64_t length, HeadPath(session, target, request_, response_));
    return Next{Action::kSendFirstPart, length};
  }
  if (target.path.view().is_container()) {
    SHEAF_TRY(ListDirectory(session, target, response_));
    return Next();
  }
  SHEAF_ASSIGN(ObjectReader reader, ObjectReader::Open(session, target, state_));
  const Next next{Action::kSendFirstPart, reader.length(), reader.finished()};
  if (!next.last) reader_ = std::move(reader);
  return next;
}

Result<WebRequest::Next> WebRequest::RunTransfer(store::Session& session, Scratch& scratch) {
  SHEAF_TRY(session.RequireBlocking());
  if (transfer_ == nullptr) {
    // The store checks the tables that it comes to name.
    SHEAF_TRY(ParseTarget(session, request_.target, scratch));
    SHEAF_ASSIGN(transfer_, route_->transfer(context_, scratch.target));
    state_.streams = true;
  }
  SHEAF_ASSIGN(const std::optional<Next> next, transfer_->Step(session, state_));
  progress_.yields = !next;
  if (!next || next->action == Action::kReadBody) return next.value_or(Next());
  is_transfer_sending_ = !next->last;
  if (next->last) transfer_.reset();
  return *next;
}

Status WebRequest::CallFunction(serve::Workspace& workspace, Scratch& scratch) {
  if (request_.body.empty()) request_.body = "{}";
  std::string before_blocks;
  std::optional<std::string_view> blocks;
  if (route_->run == WriteRows && HasBlocks(request_)) {
    SHEAF_ASSIGN(const BlocksBody body, SplitBlocksBody(request_.body));
    before_blocks = body.json;
    blocks = body.blocks;
  }
  std::string& json_text = blocks ? before_blocks : request_.body;
  SHEAF_ASSIGN(const Json json, workspace.parser.Parse(json_text));
  SHEAF_ASSIGN(const Members members, Members::Of(json, "the request's body"));
  Call call{service_.settings(),
            context_.keyring,
            *key_,
            workspace.session,
            scratch.target,
            members,
            scratch.decoder,
            response_,
            state_.memory,
            progress_,
            waiting_,
            json_text,
            blocks};
  scratch.decoder.set_effort(workspace.session.is_blocking() ? expr::Effort::kAny
                                                             : expr::Effort::kBrief);
  const std::optional<std::string_view> types = request_.Header("X-Sheaf-Types");
  if (types && !EqualsIgnoringCase(*types, "all")) {
    return Invalid("X-Sheaf-Types is {}; write all, or leave it out for V3IO's types alone",
                   Quote(*types));
  }
  scratch.decoder.set_types(types ? TypeSet::kAll : TypeSet::kV3io);
  SHEAF_TRY(route_->run(call));
  if (!response_.body.empty()) response_.AddHeader("Content-Type", call.content_type);
  return {};
}

}  // namespace sheaf::v3io
