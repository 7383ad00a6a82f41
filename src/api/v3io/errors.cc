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

}  // namespace sheaf::v3io
