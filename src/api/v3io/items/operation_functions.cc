#include <algorithm>

#include "api/v3io/errors.h"
#include "api/v3io/functions.h"
#include "api/v3io/items/operations.h"
#include "api/v3io/items/scan_reply.h"
#include "base/hash.h"

namespace sheaf::v3io {
namespace {

// About as long as a scan may keep an event loop.
constexpr std::size_t kNonBlockingKeys = 256;

void WriteItemOrNull(JsonWriter& json, const ItemView* item, const Projection& projection) {
  if (item != nullptr) {
    AppendTypedItem(json.BeginRaw(), *item, projection);
  } else {
    json.Null();
  }
}

class ResultsWriter final : public store::ReplyWriter {
 public:
  ResultsWriter(std::string& out, const std::vector<const Projection*>& projections)
      : out_(out), projections_(projections) {}

  void Begin() override {
    out_.clear();
    json_.emplace(out_).BeginObject().Key("Results").BeginArray();
    in_scan_ = false;
  }

  void Done(std::size_t) override { json_->BeginObject().EndObject(); }

  void Got(std::size_t operation, const ItemView* item, std::string_view token) override {
    WriteItemOrNull(json_->BeginObject().Key("Item"), item, *projections_[operation]);
    json_->Member("ReadToken", token).EndObject();
  }

  void ScanItem(std::size_t operation, const ItemView& item) override {
    EnterScan();
    AppendTypedItem(json_->BeginRaw(), item, *projections_[operation]);
  }

  void Scanned(std::size_t, bool complete, std::string_view token) override {
    EnterScan();
    in_scan_ = false;
    json_->EndArray().Member("LastItemIncluded", complete ? "TRUE" : "FALSE");
    json_->Member("ReadToken", token).EndObject();
  }

  void End() override { json_->EndArray().EndObject(); }
  std::string& text() override { return out_; }

 private:
  void EnterScan() {
    if (!std::exchange(in_scan_, true)) json_->BeginObject().Key("Items").BeginArray();
  }

  std::string& out_;
  std::optional<JsonWriter> json_;
  const std::vector<const Projection*>& projections_;
  bool in_scan_ = false;
};

// The same for a request however a client spaces it or orders its members. It is stored.
Result<std::uint64_t> Fingerprint(Json json) {
  if (const auto text = json.AsString()) return Hash(*text, 1);
  if (!json.is_object() && !json.is_array()) return Hash(json.Text(), 2);
  std::uint64_t fingerprint = json.is_object() ? 3 : 4;
  SHEAF_TRY(json.ForEachMember([&](std::string_view name, Json member) -> Status {
    SHEAF_ASSIGN(const std::uint64_t inner, Fingerprint(member));
    if (!member.is_null()) fingerprint += Hash(name, inner);
    return {};
  }));
  SHEAF_TRY(json.ForEachElement([&](Json element) -> Status {
    SHEAF_ASSIGN(const std::uint64_t inner, Fingerprint(element));
    fingerprint = Hash({reinterpret_cast<const char*>(&inner), sizeof inner}, fingerprint);
    return {};
  }));
  return fingerprint;
}

Result<std::vector<std::string_view>> ReadTokens(const Members& members) {
  std::vector<std::string_view> tokens;
  SHEAF_ASSIGN(const auto array, members.Array("IfUnchanged", limits::kOperations));
  if (!array) return tokens;
  SHEAF_TRY(array->ForEachElement([&](Json token) -> Status {
    if (!token.AsString()) return Invalid("IfUnchanged holds ReadTokens, which are strings");
    tokens.push_back(*token.AsString());
    return {};
  }));
  return tokens;
}

}  // namespace

Status Transact(Call& call) {
  const Members& members = call.members;
  SHEAF_TRY(members.Only({"Operations", "IfUnchanged", "IdempotencyToken", "CrossGroup"}));
  SHEAF_ASSIGN(const Json entries, members.RequiredArray("Operations", limits::kOperations));
  OperationDecoder decoder(call, OperationDecoder::Use::kTransaction);
  std::vector<store::Operation> operations;
  std::vector<const Projection*> projections;
  operations.reserve(entries.size());
  projections.reserve(entries.size());
  SHEAF_TRY(entries.ForEachElement([&](Json entry) -> Status {
    Result<DecodedOperation> decoded = decoder.Decode(entry);
    if (!decoded) {
      decoded.error().operation = operations.size();
      return Fail(std::move(decoded.error()));
    }
    if (const auto kind = decoded->operation.kind;
        kind == store::Operation::Kind::kWrite || kind == store::Operation::Kind::kMove) {
      SHEAF_TRY(serve::RequireRole(call.key, serve::Role::kReadWrite));
    }
    operations.push_back(decoded->operation);
    projections.push_back(decoded->projection);
    return call.decoder.CheckPatternCount();
  }));

  SHEAF_ASSIGN(const std::vector<std::string_view> tokens, ReadTokens(members));
  store::TransactionRequest request{call.target.path.view().root(), operations, tokens};
  SHEAF_ASSIGN(request.cross_group, members.Flag("CrossGroup"));
  SHEAF_ASSIGN(const auto idempotency_token, members.OptionalText("IdempotencyToken"));
  // Its record would be a write, and reads are safe to repeat without one.
  if (idempotency_token && call.key.role != serve::Role::kReadOnly) {
    if (idempotency_token->empty()) return Invalid("IdempotencyToken is empty; give it some text");
    request.idempotency_token = *idempotency_token;
    SHEAF_ASSIGN(request.fingerprint, Fingerprint(members.json()));
    // The record belongs to the first operation's table, which need not be the URL's.
    const PathView table = call.target.path;
    if (!operations.empty() && operations.front().table != table) {
      request.fingerprint = Hash(table.text(), request.fingerprint);
    }
    // The stored reply is sent again as it is, so its items must be in the types asked for.
    if (std::ranges::any_of(projections, [](const Projection* projection) {
          return projection != nullptr && projection->types() == TypeSet::kAll;
        })) {
      request.fingerprint = Hash("X-Sheaf-Types", request.fingerprint);
    }
  }

  ResultsWriter writer(call.response.body, projections);
  SHEAF_ASSIGN(const std::uint64_t rows_read, store::Transact(call.session, request, writer));
  const auto is_scan = [](const store::Operation& operation) { return operation.scan != nullptr; };
  if (std::ranges::any_of(operations, is_scan)) AddRowsReadHeader(call.response, rows_read);
  return {};
}

Status BatchGetItem(Call& call) {
  SHEAF_TRY(call.members.Only({"Keys", "AttributesToGet"}));
  SHEAF_ASSIGN(const Json keys, call.members.RequiredArray("Keys", limits::kOperations));
  if (keys.size() > kNonBlockingKeys) SHEAF_TRY(call.session.RequireBlocking());
  SHEAF_ASSIGN(const Projection* const projection,
               call.decoder.AttributesToGet(call.members, Projection::Use::kLookup));
  std::vector<Status> checks;
  std::vector<store::ItemRef> items;
  SHEAF_TRY(keys.ForEachElement([&](Json key) {
    Result<store::ItemRef> item = call.decoder.Item(key, call.target.path);
    if (item) items.push_back(*item);
    checks.push_back(item ? Status() : Fail(std::move(item.error())));
    return Status();
  }));

  std::string& out = call.response.body;
  JsonWriter json(out);
  json.BeginObject().Key("Items").BeginArray();
  auto check = checks.begin();
  const auto report_malformed = [&] {
    for (; check != checks.end() && !*check; ++check) WriteError(json, check->error());
  };
  SHEAF_TRY(store::GetBatch(
      call.session, call.target.path, items, [&](const Result<const ItemView*>& item) -> Status {
        report_malformed();
        ++check;
        if (item) {
          WriteItemOrNull(json, *item, *projection);
        } else {
          WriteError(json, item.error());
        }
        if (out.size() > limits::kReplyBytes) {
          return Fail(Code::kTooLarge,
                      "the reply would have at least {} bytes and the limit is {}; ask for fewer "
                      "items or attributes",
                      out.size(), limits::kReplyBytes);
        }
        if (out.size() <= limits::kMiB) return {};
        SHEAF_TRY(call.session.RequireBlocking());
        return call.memory.GrowTo(out.size());
      }));
  report_malformed();
  json.EndArray().EndObject();
  return {};
}

Status BatchWriteItem(Call& call) {
  SHEAF_TRY(call.session.RequireBlocking());
  SHEAF_TRY(call.members.Only({"Operations"}));
  SHEAF_ASSIGN(const Json entries, call.members.RequiredArray("Operations", limits::kOperations));
  OperationDecoder decoder(call, OperationDecoder::Use::kBatch);
  std::vector<Status> checks;
  std::vector<store::NamedWrite> writes;
  SHEAF_TRY(entries.ForEachElement([&](Json entry) {
    Result<DecodedOperation> decoded = decoder.Decode(entry);
    if (decoded) writes.push_back({decoded->operation.item, decoded->operation.write});
    checks.push_back(decoded ? Status() : Fail(std::move(decoded.error())));
    return call.decoder.CheckPatternCount();
  }));
  SHEAF_ASSIGN(const std::vector<Status> outcomes,
               store::WriteBatch(call.session, call.target.path, writes));

  JsonWriter json(call.response.body);
  json.BeginObject().Key("Results").BeginArray();
  auto outcome = outcomes.begin();
  for (const Status& check : checks) {
    const Status& result = check ? *outcome++ : check;
    if (result) {
      json.BeginObject().EndObject();
    } else {
      WriteError(json, result.error());
    }
  }
  json.EndArray().EndObject();
  return {};
}

}  // namespace sheaf::v3io
