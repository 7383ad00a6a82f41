#include "api/dynamodb/wire/errors.h"

#include "base/json.h"
#include "base/log.h"

namespace sheaf::dynamodb {
namespace {

constexpr std::uint32_t kFirstException = 1U << 31;

constexpr std::string_view kValidatePrefix = "com.amazon.coral.validate";
constexpr std::string_view kServicePrefix = "com.amazon.coral.service";
constexpr std::string_view kModelPrefix = "com.amazonaws.dynamodb.v20120810";

struct WireException {
  std::string_view prefix;
  std::string_view name;
  int status = 400;
  std::string_view message_member = "message";
};

// In the order of Exception.
constexpr std::pair<Code, WireException> kExceptions[] = {
    {Code::kInvalidArgument, {kServicePrefix, "SerializationException"}},
    {Code::kTooLarge, {kServicePrefix, "RequestEntityTooLargeException", 413}},
    {Code::kUnauthenticated, {kServicePrefix, "MissingAuthenticationTokenException"}},
    {Code::kUnauthenticated, {kServicePrefix, "IncompleteSignatureException"}},
    {Code::kUnauthenticated, {kServicePrefix, "UnrecognizedClientException"}},
    {Code::kUnauthenticated, {kServicePrefix, "InvalidSignatureException"}},
    {Code::kTooLarge, {kModelPrefix, "LimitExceededException"}},
    {Code::kNotFound, {kModelPrefix, "TableNotFoundException"}},
    {Code::kNotEmpty, {kModelPrefix, "TableAlreadyExistsException"}},
    {Code::kNotFound, {kModelPrefix, "BackupNotFoundException"}},
    {Code::kNotEmpty, {kModelPrefix, "BackupInUseException"}},
    {Code::kConditionFailed, {kModelPrefix, "TransactionCanceledException", 400, "Message"}},
    {Code::kIllegalLocation, {kModelPrefix, "ExpiredIteratorException"}},
    {Code::kIllegalLocation, {kModelPrefix, "TrimmedDataAccessException"}}};
static_assert(std::size(kExceptions) == static_cast<int>(Exception::kTrimmedDataAccess) + 1);

WireException WireExceptionOf(const Error& error) {
  if (error.operation >= kFirstException) {
    return kExceptions[*error.operation - kFirstException].second;
  }
  switch (error.code) {
    case Code::kNotStream:
    case Code::kNoSuchShard:
    case Code::kFewerShards:
    case Code::kIllegalLocation:
    case Code::kTooLarge:
    case Code::kInvalidArgument: return {kValidatePrefix, "ValidationException"};
    case Code::kContainerNotFound:
    case Code::kNotFound: return {kModelPrefix, "ResourceNotFoundException"};
    case Code::kConditionFailed: return {kModelPrefix, "ConditionalCheckFailedException"};
    case Code::kItemExists: return {kModelPrefix, "DuplicateItemException"};
    case Code::kNotEmpty: return {kModelPrefix, "ResourceInUseException"};
    case Code::kStaleToken:
      return {kModelPrefix, "IdempotentParameterMismatchException", 400, "Message"};
    case Code::kUnauthenticated:
    case Code::kForbidden: return {kServicePrefix, "AccessDeniedException", 400, "Message"};
    case Code::kNotImplemented: return {kServicePrefix, "UnknownOperationException"};
    case Code::kGone:
    case Code::kRestart:
    case Code::kWouldBlock:
    case Code::kUnavailable: return {kModelPrefix, "ThrottlingException"};
    case Code::kNoSpace:
    case Code::kStorage:
    case Code::kOutcomeUnknown: break;
  }
  return {kModelPrefix, "InternalServerError", 500};
}

}  // namespace

Failure RaiseFormatted(Exception exception, fmt::string_view format, fmt::format_args args) {
  const auto number = static_cast<std::uint32_t>(exception);
  return Fail({kExceptions[number].first, fmt::vformat(format, args), kFirstException + number});
}

bool IsRaised(const Error& error, Exception exception) {
  return error.operation == kFirstException + static_cast<std::uint32_t>(exception);
}

std::string_view MessageOf(const Error& error) {
  if (!error.detail.empty()) return error.detail;
  switch (error.code) {
    case Code::kNotFound: return "Requested resource not found";
    case Code::kContainerNotFound:
      return "Requested resource not found: the container of this key's tables is missing; create "
             "it, or change the server's --dynamodb-container";
    case Code::kConditionFailed: return "The conditional request failed";
    case Code::kItemExists: return "Duplicate primary key exists in table";
    case Code::kStaleToken:
      return "The ClientRequestToken was used for a different request in the last 10 minutes. "
             "Nothing was written; give each request a token of its own";
    default: return "The request could not be served; try again";
  }
}

std::string_view ReasonOf(const Error& error) {
  switch (error.code) {
    case Code::kConditionFailed: return "ConditionalCheckFailed";
    case Code::kItemExists: return "DuplicateItem";
    case Code::kTooLarge:
    case Code::kInvalidArgument: return "ValidationError";
    case Code::kContainerNotFound:
    case Code::kNotFound: return "ResourceNotFound";
    case Code::kGone:
    case Code::kUnavailable: return "ThrottlingError";
    default: return "InternalServerError";
  }
}

void SetError(http::Response& response, const Error& error, std::string_view members) {
  if (error.code == Code::kStorage) LogError(error.detail);
  const WireException exception = WireExceptionOf(error);
  response.Clear();
  response.status = exception.status;
  fmt::format_to(std::back_inserter(response.body), R"({{"__type":"{}#{}","{}":)", exception.prefix,
                 exception.name, exception.message_member);
  AppendJsonString(response.body, MessageOf(error));
  response.body.append(members).push_back('}');
}

}  // namespace sheaf::dynamodb
