#include "api/v3io/errors.h"

#include "base/log.h"
#include "base/text.h"

namespace sheaf::v3io {
namespace {

struct WireError {
  int status;
  std::int64_t code;
  std::string_view message;
};

WireError WireErrorOf(Code code) {
  switch (code) {
    case Code::kInvalidArgument: return {400, -22, "Invalid argument"};
    case Code::kNotFound: return {404, -2, "No such file or directory"};
    case Code::kContainerNotFound: return {404, -2, "Container not found"};
    case Code::kConditionFailed: return {400, -16777244, "Condition evaluated to false"};
    case Code::kItemExists: return {400, -369098809, "Item already exists"};
    case Code::kNotEmpty: return {409, -39, "Directory not empty"};
    case Code::kStaleToken: return {412, -116, "Stale file handle"};
    case Code::kGone: return {410, -43, "Identifier removed"};
    case Code::kNotStream: return {400, -22, "ResourceNotStreamException"};
    case Code::kNoSuchShard: return {400, -34, "ShardIDOutOfRangeException"};
    case Code::kFewerShards: return {400, -22, "InvalidShardCountException"};
    case Code::kIllegalLocation: return {400, -22, "IllegalLocationException"};
    case Code::kTooLarge: return {413, -27, "File too large"};
    case Code::kForbidden: return {403, -13, "Permission denied"};
    case Code::kUnauthenticated: return {401, -1, "Operation not permitted"};
    case Code::kNotImplemented: return {501, -95, "Operation not supported"};
    case Code::kNoSpace: return {507, -28, "No space left on device"};
    case Code::kUnavailable:
    case Code::kRestart:
    case Code::kWouldBlock: return {503, -11, "Resource temporarily unavailable"};
    case Code::kOutcomeUnknown:
    case Code::kStorage: break;
  }
  return {500, -5, "Input/output error"};
}

// The errors that a stream's functions name otherwise.
std::optional<WireError> StreamErrorOf(Code code) {
  if (code == Code::kInvalidArgument) return WireError{400, -22, "InvalidArgumentException"};
  if (code == Code::kNotFound) return WireError{404, -2, "ResourceNotFoundException"};
  if (code == Code::kItemExists) return WireError{409, -17, "ResourceInUseException"};
  return std::nullopt;
}

// Clients tell errors apart by searching the raw body for these, so a user's text must not show
// them.
void AppendDetail(std::string& out, std::string_view text) {
  const std::size_t start = out.size();
  JsonWriter(out).Value(text);
  for (const std::string_view telltale : {"ErrorCode", "16777244", "369098809"}) {
    for (std::size_t at = out.find(telltale, start); at != std::string::npos;
         at = out.find(telltale, at)) {
      out.replace(at + telltale.size() - 1, 1, fmt::format("\\u{:04x}", +telltale.back()));
    }
  }
}

}  // namespace

void WriteError(JsonWriter& json, const Error& error) {
  const WireError wire = WireErrorOf(error.code);
  json.BeginObject().Member("ErrorCode", wire.code).Key("ErrorMessage");
  if (error.code == Code::kInvalidArgument) {
    AppendDetail(json.BeginRaw(), fmt::format("{}: {}", wire.message, error.detail));
  } else {
    json.Value(wire.message);
    if (!error.detail.empty()) AppendDetail(json.Key("Detail").BeginRaw(), error.detail);
  }
  if (error.code == Code::kItemExists) {
    json.Key("Cause").BeginObject();
    json.Member("ErrorCode", -17).Member("ErrorMessage", "File exists").EndObject();
  }
  if (error.code == Code::kOutcomeUnknown) json.Member("OutcomeUnknown", true);
  if (error.operation) json.Member("FailedOperation", *error.operation);
  json.EndObject();
}

void SetError(http::Response& response, const Error& error) {
  if (error.code == Code::kStorage) LogError(error.detail);
  response.Clear();
  response.status = WireErrorOf(error.code).status;
  response.AddHeader("Content-Type", "application/json");
  if (response.status == 503) response.AddHeader("Retry-After", "1");
  JsonWriter json(response.body);
  WriteError(json, error);
}

void SetStreamError(http::Response& response, const Error& error) {
  const std::optional<WireError> wire = StreamErrorOf(error.code);
  if (!wire) return SetError(response, error);
  response.Clear();
  response.status = wire->status;
  response.AddHeader("Content-Type", "application/json");
  JsonWriter json(response.body);
  json.BeginObject().Member("ErrorCode", wire->code).Member("ErrorMessage", wire->message);
  if (!error.detail.empty()) AppendDetail(json.Key("Detail").BeginRaw(), error.detail);
  json.EndObject();
}

}  // namespace sheaf::v3io
