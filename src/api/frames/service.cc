#include "api/frames/service.h"

#include <algorithm>

#include "api/frames/stream_calls.h"
#include "api/frames/table_write.h"
#include "base/limits.h"
#include "base/log.h"
#include "base/text.h"
#include "store/access/caller.h"
#include "store/access/reach.h"
#include "store/catalog/pins.h"
#include "store/items/items.h"
#include "store/streams/append.h"
#include "store/streams/streams.h"
#include "table/schema/inference.h"
#include "table/schema/schema_file.h"
#include "table/write/deletion.h"

namespace sheaf::frames {
namespace {

constexpr std::string_view kHome = "$V3IO_HOME";
constexpr int kIgnoreMissing = 1;

bool IsForStream(const auto& request) { return request.backend() == "stream"; }

Status CheckBackend(std::string_view backend) {
  if (backend == "nosql" || backend == "kv" || backend == "stream") return {};
  return Invalid("unknown backend {}; Sheaf has 'nosql', also called 'kv', and 'stream'",
                 Quote(backend));
}

Result<Path> TablePath(const pb::Session& caller, std::string_view table) {
  const std::string whole = caller.container() + '/' + std::string(table);
  std::string_view rest = whole;
  std::string_view first;
  while (first.empty() && !rest.empty()) first = TakeUntil(rest, '/');

  Path path;
  if (first == kHome) {
    if (caller.user().empty()) return Invalid("{} needs a user; set V3IO_USERNAME", kHome);
    SHEAF_TRY(path.AppendName("users"));
    first = caller.user();
  }
  if (!first.empty()) SHEAF_TRY(path.AppendName(first));
  SHEAF_TRY(path.Append(rest));
  if (path.view().is_container() || table.find_first_not_of('/') == std::string_view::npos) {
    return Invalid("{} is not a table; give a container and a table inside it", Quote(table));
  }
  return path;
}

// A parameter's name, and whether the request has it.
using Given = std::pair<std::string_view, bool>;

Status Refuse(std::initializer_list<Given> parameters, std::string_view backend = "NoSQL") {
  for (const auto& [name, given] : parameters) {
    if (given) return Invalid("the {} backend has no parameter '{}'; leave it out", backend, name);
  }
  return {};
}

// A string literal in an expression may end up in an item, whose strings are UTF-8.
Status CheckText(std::string_view name, std::string_view text) {
  return IsUtf8(text) ? Status() : Invalid("the {} {} is not UTF-8", name, Quote(text));
}

template <typename Expression>
Status ParseExpression(std::string_view name, std::string_view text, Expression& expression) {
  SHEAF_TRY(CheckText(name, text));
  const Status parsed = expression.Parse(text);
  return parsed ? Status() : Within(name, parsed.error());
}

// Empty if it is absent.
Result<std::string_view> Argument(const pb::ExecRequest& request, std::string_view name) {
  for (const pb::NamedValue& argument : request.args()) {
    if (argument.name() != name) continue;
    if (!argument.value().has_sval()) return Invalid("the argument '{}' must be a string", name);
    return argument.value().sval();
  }
  return std::string_view();
}

Status OnlyArguments(const pb::ExecRequest& request, std::initializer_list<std::string_view> known,
                     std::string_view description) {
  for (const pb::NamedValue& argument : request.args()) {
    if (std::ranges::find(known, argument.name()) == known.end()) {
      return Invalid("there is no argument {}; {}", Quote(argument.name()), description);
    }
  }
  return {};
}

Status Infer(store::Session& session, PathView table, const pb::ExecRequest& request) {
  SHEAF_TRY(OnlyArguments(request, {"key"}, "infer takes 'key'"));
  SHEAF_ASSIGN(const std::string_view key, Argument(request, "key"));
  return store::ReadPinned(session, table, [&]() -> Status {
    SHEAF_ASSIGN(const Schema schema, table::InferSchema(session, table, key));
    return table::ReplaceSchema(session, table, schema);
  });
}

Status Update(store::Session& session, PathView table, const pb::ExecRequest& request) {
  constexpr std::string_view kUsage = "update takes 'key', 'expression' and perhaps 'condition'";
  SHEAF_TRY(OnlyArguments(request, {"key", "expression", "condition"}, kUsage));
  SHEAF_ASSIGN(const std::string_view key, Argument(request, "key"));
  SHEAF_ASSIGN(const std::string_view update_text, Argument(request, "expression"));
  SHEAF_ASSIGN(const std::string_view condition_text, Argument(request, "condition"));

  Path item(table);
  SHEAF_TRY(item.Append(key));
  if (item.view() == table || Trim(update_text).empty()) {
    return Invalid("an argument is missing; {}", kUsage);
  }
  expr::Update update;
  expr::Condition condition;
  SHEAF_TRY(ParseExpression("expression", update_text, update));
  SHEAF_TRY(ParseExpression("condition", condition_text, condition));
  const auto written = store::WriteItem(session, item,
                                        {.kind = store::Write::Kind::kUpdate,
                                         .mode = store::Write::Mode::kMerge,
                                         .condition = &condition,
                                         .update = &update});
  if (written) return {};
  if (written.error().code != Code::kConditionFailed) return Fail(written.error());
  return Fail(Code::kConditionFailed, "the condition is false for the item {}, which is unchanged",
              Quote(key));
}

Status Put(store::Session& session, PathView stream, const pb::ExecRequest& request) {
  constexpr std::string_view kUsage =
      "put takes 'data', and perhaps 'client_info' and 'partition_key'";
  SHEAF_TRY(OnlyArguments(request, {"data", "client_info", "partition_key"}, kUsage));
  SHEAF_ASSIGN(const std::string_view data, Argument(request, "data"));
  SHEAF_ASSIGN(const std::string_view client_info, Argument(request, "client_info"));
  SHEAF_ASSIGN(const std::string_view key, Argument(request, "partition_key"));
  if (data.empty()) return Invalid("an argument is missing; {}", kUsage);
  SHEAF_TRY(CheckText("partition_key", key));
  store::NewRecord record{{data}};
  if (!client_info.empty()) record.client_info = client_info;
  if (!key.empty()) record.partition_key = key;
  if (Status fits = store::CheckRecordSize(record); !fits)
    return Within("the record", fits.error());
  SHEAF_TRY(store::AppendRecords(session, stream, {&record, 1}));
  return {};
}

// Visits the frame that came with a write's request, and then those that follow it.
Status ForEachFrame(store::Session& session, const pb::InitialWriteRequest& request,
                    FrameSource next, absl::FunctionRef<Status(std::string_view)> visit) {
  const auto await_next = [&] {
    const ScopedWait wait(session.waits());
    return next();
  };
  if (request.has_initial_data()) SHEAF_TRY(visit(request.initial_data()));
  while (true) {
    SHEAF_ASSIGN(const std::optional<std::string_view> frame, await_next());
    if (!frame) return {};
    SHEAF_TRY(visit(*frame));
  }
}

Status DeleteStream(store::Session& session, PathView stream, const pb::DeleteRequest& request) {
  SHEAF_TRY(Refuse({{"filter", !request.filter().empty()},
                    {"start", !request.start().empty()},
                    {"end", !request.end().empty()},
                    {"metrics", !request.metrics().empty()}},
                   "stream"));
  Status dropped = store::DropStream(session, stream);
  return !dropped && dropped.error().code == Code::kNotFound ? Status() : dropped;
}

// Adds a message to errors that the store reports by code alone, since Frames has no error codes.
Failure Explained(Error error, PathView table) {
  if (!error.detail.empty()) return Fail(std::move(error));
  if (error.code == Code::kContainerNotFound) {
    return Fail(error.code, "there is no container {}; check its name", Quote(table.container()));
  }
  if (error.code == Code::kNotFound) {
    return Fail(error.code, "there is no table {}; check its name", Quote(table.text()));
  }
  return Fail(error.code, "the store refused the call on {}; try again", Quote(table.text()));
}

Status ParseWithin(std::string_view message, std::size_t uncounted,
                   google::protobuf::MessageLite& request) {
  if (message.size() - uncounted > limits::kJsonBodyBytes) {
    return Fail(Code::kTooLarge,
                "the request has {} bytes and the limit is {}; send less at a time",
                message.size() - uncounted, limits::kJsonBodyBytes);
  }
  if (request.ParseFromArray(message.data(), static_cast<int>(message.size()))) return {};
  return Invalid("the request is not valid protobuf; send what frames.proto describes");
}

}  // namespace

Status ParseRequest(std::string_view message, google::protobuf::MessageLite& request) {
  return ParseWithin(message, 0, request);
}

Status ParseRequest(std::string_view message, pb::InitialWriteRequest& request) {
  WireFields fields(message);
  const bool has_frame = fields.Find(pb::InitialWriteRequest::kInitialDataFieldNumber);
  return ParseWithin(message, has_frame ? fields.bytes().size() : 0, request);
}

Service::~Service() {
  context_.monitor.Record(
      context_.monitor.StatsOf("frames", function_),
      {started_, error_, table_.view().text(), key_ != nullptr ? key_->name : std::string_view()});
}

Failure Service::Failed(Error error) {
  if (!error_) {
    error_ = error.code;
    if (error.code == Code::kStorage) LogError(error.detail);
  }
  return Fail(std::move(error));
}

Status Service::Authenticate(const pb::Session& caller) {
  key_ = context_.keyring.Find(caller.token().empty() ? caller.password() : caller.token());
  if (key_ != nullptr) return {};
  return Failed({Code::kUnauthenticated,
                 "the access key is missing or wrong; pass the server's as `token`, or set "
                 "V3IO_ACCESS_KEY"});
}

template <typename Request>
Status Service::OnTable(serve::Role role, const Request& request, TableCall work) {
  const Status outcome = [&]() -> Status {
    SHEAF_TRY(Authenticate(request.session()));
    SHEAF_TRY(call_.MarkAuthenticated());
    SHEAF_TRY(CheckBackend(request.backend()));
    SHEAF_ASSIGN(table_, TablePath(request.session(), request.table()));
    SHEAF_TRY(serve::RequireRole(*key_, role));
    SHEAF_TRY(store::RequireReach(*key_, table_));
    SHEAF_TRY(context_.runtime.HasRoom(serve::WorkerPool::kStreams, table_.view().text()));
    return context_.runtime.Run(serve::WorkerPool::kStreams, table_.view().text(),
                                call_.cancellation(), [&](store::Session& session) {
                                  const store::CallerScope caller(session,
                                                                  {*key_, "frames", function_});
                                  return work(session, table_);
                                });
  }();
  if (outcome) return {};
  return Failed(call_.Qualified(Explained(outcome.error(), table_).value()));
}

Status Service::Read(const pb::ReadRequest& request, std::string_view user_agent, FrameSink send) {
  const auto read = [&](store::Session& session, PathView table) -> Status {
    SHEAF_TRY(Refuse({{"multi_index", request.multi_index()},
                      {"query", !request.query().empty()},
                      {"group_by", !request.group_by().empty()},
                      {"marker", !request.marker().empty()},
                      {"end", !request.end().empty()},
                      {"step", !request.step().empty()},
                      {"aggregators", !request.aggregators().empty()},
                      {"aggregation_window", !request.aggregation_window().empty()}},
                     IsForStream(request) ? "stream" : "NoSQL"));
    // A read waits for its client, so it must hold no memory that other requests wait for.
    session.SetMemory(nullptr);
    const auto send_frame = [&](std::string_view frame) {
      const ScopedWait wait(session.waits());
      return send(frame);
    };
    // As in "grpc-python/1.86.1" and "python-requests/2.34.2".
    const bool from_python = user_agent.find("python") != std::string_view::npos;
    const Nulls nulls = from_python ? Nulls::kForPandas : Nulls::kListed;
    if (IsForStream(request)) return ReadStream(session, table, request, nulls, send_frame);
    SHEAF_TRY(Refuse({{"start", !request.start().empty()},
                      {"seek", !request.seek().empty()},
                      {"shard_id", !request.shard_id().empty()},
                      {"sequence", request.sequence() != 0}}));
    return ReadTable(
        session, table,
        {.columns = {request.columns().begin(), request.columns().end()},
         .filter = request.filter(),
         .limit = request.limit(),
         .rows_per_frame = request.message_limit(),
         .reset_index = request.reset_index(),
         .sharding_keys = {request.sharding_keys().begin(), request.sharding_keys().end()},
         .sort_start = request.sort_key_range_start(),
         .sort_end = request.sort_key_range_end(),
         .segments = {request.segments().begin(), request.segments().end()},
         .total_segments = request.total_segments(),
         .nulls = nulls},
        send_frame);
  };
  return OnTable(serve::Role::kReadOnly, request, read);
}

Result<pb::WriteResponse> Service::WriteToStream(const pb::InitialWriteRequest& request,
                                                 FrameSource next) {
  pb::WriteResponse response;
  const auto write = [&](store::Session& session, PathView stream) -> Status {
    SHEAF_TRY(Refuse({{"more", request.more()},
                      {"save_mode", !request.save_mode().empty()},
                      {"condition", !request.condition().empty()},
                      {"expression", !request.expression().empty()},
                      {"partition_keys", !request.partition_keys().empty()}},
                     "stream"));
    SHEAF_TRY(store::GetStream(session, stream));
    const auto apply = [&](std::string_view frame) -> Status {
      SHEAF_ASSIGN(const std::size_t rows, WriteStream(call_, session, stream, frame));
      response.set_frames(response.frames() + 1);
      response.set_rows(response.rows() + static_cast<std::int64_t>(rows));
      return {};
    };
    return ForEachFrame(session, request, next, apply);
  };
  SHEAF_TRY(OnTable(serve::Role::kReadWrite, request, write));
  return response;
}

Result<pb::WriteResponse> Service::Write(const pb::InitialWriteRequest& request, FrameSource next) {
  if (IsForStream(request)) return WriteToStream(request, next);
  pb::WriteResponse response;
  const auto write = [&](store::Session& session, PathView table) -> Status {
    SHEAF_TRY(Refuse({{"more", request.more()}}));
    SHEAF_TRY(CheckText("condition", request.condition()));
    SHEAF_TRY(CheckText("expression", request.expression()));
    WriteOptions options{
        .condition = request.condition(),
        .expression = request.expression(),
        .partition_keys = {request.partition_keys().begin(), request.partition_keys().end()}};
    SHEAF_ASSIGN(options.mode, ParseSaveMode(request.save_mode()));
    TableWrite writer(call_, session, table, std::move(options));
    SHEAF_TRY(writer.Begin());
    SHEAF_TRY(ForEachFrame(session, request, next,
                           [&](std::string_view frame) { return writer.Apply(frame); }));
    SHEAF_TRY(writer.Finish());
    response.set_frames(writer.frames());
    response.set_rows(writer.rows());
    return {};
  };
  SHEAF_TRY(OnTable(serve::Role::kReadWrite, request, write));
  return response;
}

Status Service::Delete(const pb::DeleteRequest& request) {
  const auto remove = [&](store::Session& session, PathView table) -> Status {
    if (IsForStream(request)) return DeleteStream(session, table, request);
    SHEAF_TRY(Refuse({{"start", !request.start().empty()},
                      {"end", !request.end().empty()},
                      {"metrics", !request.metrics().empty()}}));
    session.SetCancellation(nullptr);  // Stopping would leave the rows half deleted.
    expr::Condition filter;
    SHEAF_TRY(ParseExpression("filter", request.filter(), filter));
    if (filter.empty() && !request.filter().empty()) {
      return Invalid("the filter is blank; write a condition, or leave it out to delete the table");
    }
    Status deleted;
    if (filter.empty()) {
      deleted = table::DeleteTable(session, table);
    } else if (const auto rows = table::DeleteRows(session, table, filter); !rows) {
      deleted = Fail(rows.error());
    }
    if (!deleted && deleted.error().code == Code::kUnavailable) {
      return Fail(Code::kOutcomeUnknown, "some of the rows may have been deleted; then: {}",
                  deleted.error().detail);
    }
    const bool missing = !deleted && deleted.error().code == Code::kNotFound;
    return missing && request.if_missing() == kIgnoreMissing ? Status() : deleted;
  };
  return OnTable(serve::Role::kReadWrite, request, remove);
}

Status Service::Exec(const pb::ExecRequest& request) {
  const auto run = [&](store::Session& session, PathView table) -> Status {
    const std::string_view command = Trim(request.command());
    if (IsForStream(request)) {
      if (EqualsIgnoringCase(command, "put")) return Put(session, table, request);
      return Invalid("a stream has no command {}; use 'put'", Quote(command));
    }
    if (EqualsIgnoringCase(command, "update")) return Update(session, table, request);
    for (const std::string_view name : {"infer", "infer_schema", "inferSchema"}) {
      if (EqualsIgnoringCase(command, name)) return Infer(session, table, request);
    }
    return Invalid("there is no command {}; use 'infer' or 'update'", Quote(command));
  };
  return OnTable(serve::Role::kReadWrite, request, run);
}

Status Service::Create(const pb::CreateRequest& request) {
  if (IsForStream(request)) {
    return OnTable(serve::Role::kReadWrite, request, [&](store::Session& session, PathView stream) {
      return CreateStream(session, stream, request);
    });
  }
  SHEAF_TRY(Authenticate(request.session()));
  if (const Status known = CheckBackend(request.backend()); !known) return Failed(known.error());
  return Failed({Code::kNotImplemented, "a NoSQL table is not created beforehand; write to it"});
}

Status Service::History(const pb::HistoryRequest& request) {
  SHEAF_TRY(Authenticate(request.session()));
  const Status allowed = serve::RequireRole(*key_, serve::Role::kReadOnly);
  return allowed ? Status() : Failed(allowed.error());
}

}  // namespace sheaf::frames
