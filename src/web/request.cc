#include "web/request.h"

#include "base/log.h"
#include "base/text.h"
#include "expr/haste.h"
#include "store/directories.h"
#include "web/access.h"
#include "web/errors.h"
#include "web/listings.h"

namespace sheaf::web {
namespace {

using Action = RequestRunner::Next::Action;
using http::Method;

// A larger body takes long enough to parse that it would stall an event loop.
constexpr std::size_t kImmediateJsonBytes = 64 * limits::kKiB;

Status CheckJsonSize(std::uint64_t bytes) {
  if (bytes <= limits::kJsonBodyBytes) return {};
  return Fail(Code::kTooLarge, "the request's JSON is longer than {} MiB; send less at a time",
              limits::kJsonBodyBytes / limits::kMiB);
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

Status ParseTarget(std::string_view text, Workspace& workspace) {
  Target& target = workspace.target;
  // HTTP/1.1 lets a client send the whole URL.
  if (constexpr std::string_view kScheme = "http://"; text.starts_with(kScheme)) {
    text.remove_prefix(std::min(text.find_first_of("/?", kScheme.size()), text.size()));
  }
  target.query = text;
  const std::string_view escaped = TakeUntil(target.query, '?');
  if (!escaped.starts_with('/')) return Invalid("the path {} must start with '/'", Quote(escaped));
  workspace.unescaped.clear();
  if (!http::AppendUnescaped(workspace.unescaped, escaped)) {
    return Invalid("the path {} has a '%' without two hexadecimal digits; write it as %25",
                   Quote(escaped));
  }
  target.trailing_slash = workspace.unescaped.ends_with('/');
  target.path.Clear();
  SHEAF_TRY(target.path.Append(workspace.unescaped));
  return ReplaceContainerId(workspace.session, target.path);
}

}  // namespace

std::optional<RequestRunner::Next> RequestRunner::Begin() {
  const Result<std::size_t> wanted = Route();
  if (!wanted) return Refuse(wanted.error());
  if (request_.body_complete || *wanted == 0) return std::nullopt;
  return Next{Action::kReadBody, *wanted};
}

Result<std::size_t> RequestRunner::Route() {
  function_ = nullptr;
  if (!IsAuthenticated(settings_.access_key, request_)) {
    return Fail(Code::kUnauthenticated,
                "the access key is missing or wrong; send it in the header X-v3io-session-key");
  }
  // Any web page can make a browser POST to a loopback port, and so overwrite a file.
  if (settings_.access_key.empty() && request_.Header("origin")) {
    return Fail(Code::kUnauthenticated,
                "a server without an access key refuses requests from web pages, which have an "
                "Origin header; start it with --access-key");
  }
  if (request_.method == Method::kOther) {
    return Invalid("the method {} is not one of GET, HEAD, PUT, POST and DELETE",
                   Quote(request_.other_method));
  }
  if (request_.method == Method::kDelete) SHEAF_TRY(RefuseHttpConditions(request_));
  if (request_.method != Method::kPut && request_.method != Method::kPost) return 0;

  if (const auto name = request_.Header("x-v3io-function")) {
    SHEAF_ASSIGN(function_, FindFunction(*name));
    if (function_->writes) SHEAF_TRY(RefuseHttpConditions(request_));
    SHEAF_TRY(CheckJsonSize(request_.content_length.value_or(0)));
    return limits::kJsonBodyBytes + 1;
  }
  SHEAF_TRY(RefuseHttpConditions(request_));
  SHEAF_TRY(ObjectWriter::Check(request_));
  writer_.emplace(store_);
  return kPartBytes;
}

std::optional<RequestRunner::Next> RequestRunner::Step(Workspace& workspace) {
  const bool was_sending = reader_ || backup_;
  const Result<Next> next = Run(workspace);
  workspace.session.Recycle();
  if (next) return *next;
  if (next.error().code == Code::kWouldBlock && !workspace.session.MayWait()) {
    if (!was_sending) response_.Clear();
    return std::nullopt;
  }
  if (!was_sending) return Refuse(next.error());
  LogError(next.error().detail);
  return Next{Action::kAbort};
}

RequestRunner::Next RequestRunner::Refuse(const Error& error) {
  writer_.reset();
  SetError(response_, error);
  return {};
}

Result<RequestRunner::Next> RequestRunner::Run(Workspace& workspace) {
  store::Session& session = workspace.session;
  if (reader_) {
    SHEAF_TRY(reader_->ReadPart(session, response_));
    if (reader_->finished()) reader_.reset();
    return Next{.action = Action::kSendPart, .last = !reader_};
  }
  if (request_.method == Method::kGet && request_.target == "/_/backup") return SendBackup(session);
  SHEAF_TRY(ParseTarget(request_.target, workspace));
  if (request_.method == Method::kGet || request_.method == Method::kHead) return Read(workspace);
  if (workspace.target.path.view().empty()) {
    return Invalid("the URL names no container; start its path with one, such as /bigdata/");
  }

  if (function_ != nullptr) {
    SHEAF_TRY(CheckJsonSize(request_.body.size()));
    const bool large = request_.body.size() > kImmediateJsonBytes;
    if (large) SHEAF_TRY(session.MayWait());
    Status called = CallFunction(workspace);
    workspace.decoder.Reset(large);
    workspace.parser.Recycle();
    SHEAF_TRY(std::move(called));
  } else if (writer_) {
    SHEAF_TRY(writer_->Step(session, workspace.target, request_, response_));
    if (!request_.body_complete) return Next{Action::kReadBody, kPartBytes};
    writer_.reset();
  } else {
    SHEAF_TRY(DeletePath(session, workspace.target, response_));
  }
  return Next();
}

Result<RequestRunner::Next> RequestRunner::Read(Workspace& workspace) {
  store::Session& session = workspace.session;
  const Target& target = workspace.target;
  if (target.path.view().empty()) {
    SHEAF_TRY(ListContainers(session, response_));
    return Next();
  }
  if (request_.method == Method::kHead) {
    SHEAF_ASSIGN(const std::uint64_t length, HeadPath(session, target, response_));
    return Next{Action::kSendFirstPart, length};
  }
  if (target.path.view().is_container()) {
    SHEAF_TRY(ListDirectory(session, target, response_));
    return Next();
  }
  SHEAF_ASSIGN(ObjectReader reader, ObjectReader::Open(session, target, request_, response_));
  const Next next{Action::kSendFirstPart, reader.length(), reader.finished()};
  if (!next.last) reader_ = std::move(reader);
  return next;
}

Result<RequestRunner::Next> RequestRunner::SendBackup(store::Session& session) {
  SHEAF_TRY(session.MayWait());
  if (!backup_) {
    SHEAF_ASSIGN(backup_, store::Backup::Start(session, response_.body));
    response_.AddHeader("Content-Type", "application/octet-stream");
    return Next{.action = Action::kSendFirstPart, .last = false};
  }
  SHEAF_TRY(backup_->Continue(response_.body));
  if (backup_->finished()) backup_.reset();
  return Next{.action = Action::kSendPart, .last = !backup_};
}

Status RequestRunner::CallFunction(Workspace& workspace) {
  if (request_.body.empty()) request_.body = "{}";
  SHEAF_ASSIGN(const Json json, workspace.parser.Parse(request_.body));
  SHEAF_ASSIGN(const Members members, Members::Of(json, "the request's body"));
  Call call{settings_, workspace.session, workspace.target, members, workspace.decoder, response_};
  const expr::Haste haste(!workspace.session.MayWait());
  SHEAF_TRY(function_->run(call));
  if (!response_.body.empty()) response_.AddHeader("Content-Type", call.content_type);
  return {};
}

}  // namespace sheaf::web
