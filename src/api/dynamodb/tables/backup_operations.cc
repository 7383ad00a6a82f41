#include <algorithm>
#include <cmath>
#include <map>

#include "api/dynamodb/operations.h"
#include "api/dynamodb/tables/definitions.h"
#include "api/dynamodb/tables/description.h"
#include "api/dynamodb/tables/names.h"
#include "base/text.h"
#include "store/access/caller.h"
#include "store/copy/copies.h"
#include "store/copy/table_backups.h"

namespace sheaf::dynamodb {
namespace {

using store::TableBackup;

// A call answers CREATING after this long, which is before any client gives up.
constexpr std::chrono::seconds kBackupWait{15};
constexpr Length kBackupArnLength{37, 1024};

// What follows "/backup/" in its ARN. These sort by time.
std::string LabelOfBackup(const TableBackup& backup) {
  return fmt::format("{:014}-{:08x}", backup.stored.since / 1'000'000,
                     backup.stored.directory.id & 0xFFFF'FFFF);
}

std::string BackupArn(const Call& call, const TableBackup& backup) {
  return fmt::format("{}/backup/{}", TableArn(call, backup.stored.path), LabelOfBackup(backup));
}

struct BackupName {
  std::string_view arn;
  std::string_view table;
  std::string_view label;
};

BackupName BackupNameIn(const Input& input, std::string_view member) {
  const std::optional<std::string_view> arn = input.Text(member, kBackupArnLength);
  if (!arn) return {};
  BackupName name{.arn = *arn, .label = ResourceOfArn(*arn).value_or("")};
  name.table = TakeUntil(name.label, '/');
  if (!IsResourceName(name.table) || TakeUntil(name.label, '/') != "backup") {
    input.faults().Note(Invalid("Invalid Backup ARN: {} is {}; give one that ListBackups shows",
                                member, Quote(*arn)));
    return {};
  }
  return name;
}

Failure BackupNotFound(std::string_view arn) {
  return Raise(Exception::kBackupNotFound, "Backup not found: {}", Quote(arn));
}

Result<TableBackup> FindBackup(Call& call, PathView table, const BackupName& name) {
  std::optional<TableBackup> found;
  SHEAF_TRY(store::ForEachTableBackup(call.session, table, [&](TableBackup backup) {
    if (LabelOfBackup(backup) == name.label) found = std::move(backup);
  }));
  if (!found) return BackupNotFound(name.arn);
  return *std::move(found);
}

Result<TableBackup> FindReadyBackup(Call& call, PathView table, const BackupName& name) {
  Result<TableBackup> backup = FindBackup(call, table, name);
  if (!backup || backup->is_ready) return backup;
  return Raise(Exception::kBackupInUse, "Backup is being created: {}; wait until it is AVAILABLE",
               Quote(name.arn));
}

// Returns whether the call's copy has ended. If not, it may have set the call's watch.
Result<bool> AwaitCopy(Call& call, PathView from, PathView to) {
  CallState& state = call.state;
  SHEAF_ASSIGN(store::WatchedCopy copy, store::WatchCopy(call.session, state.copy, from, to));
  SHEAF_TRY(store::OutcomeOf(copy.task));
  if (copy.watch == nullptr) return true;
  if (!state.must_answer) state.watch = std::move(copy.watch);
  return false;
}

Status BeginCallsCopy(Call& call, const store::CopyRequest& request) {
  SHEAF_ASSIGN(call.state.copy, store::BeginCopy(call.session, request));
  call.state.deadline = std::chrono::steady_clock::now() + kBackupWait;
  return {};
}

// The members that a backup's details and its summary share.
void WriteBackupDetails(JsonWriter& json, const Call& call, const TableBackup& backup,
                        bool is_deleted = false) {
  const std::string_view status = backup.is_ready ? "AVAILABLE" : "CREATING";
  json.Member("BackupArn", BackupArn(call, backup)).Member("BackupName", backup.name);
  json.Member("BackupSizeBytes", backup.bytes).Member("BackupType", "USER");
  json.Member("BackupStatus", is_deleted ? "DELETED" : status);
  WriteTime(json, "BackupCreationDateTime", backup.stored.since);
}

void WriteBackedUpTable(JsonWriter& json, const Call& call, const TableBackup& backup) {
  json.Member("TableName", backup.stored.path).Member("TableId", TableIdOf(backup.source_id));
  json.Member("TableArn", TableArn(call, backup.stored.path));
}

void WriteBackedUpIndexes(JsonWriter& json, const store::TableDef& table) {
  for (const bool is_local : {true, false}) {
    if (std::ranges::count(table.all_indexes(), is_local, &store::IndexDef::is_local) == 0)
      continue;
    json.Key(is_local ? "LocalSecondaryIndexes" : "GlobalSecondaryIndexes").BeginArray();
    for (const store::IndexDef& index : table.all_indexes()) {
      if (index.is_local() != is_local) continue;
      json.BeginObject().Member("IndexName", index.name);
      WriteKeySchema(json, KeySchema(table, &index));
      WriteProjection(json, index);
      if (!is_local) WriteThroughput(json, PropertiesOf(table), index.name);
      json.EndObject();
    }
    json.EndArray();
  }
}

void ReplyWithBackup(Call& call, const TableBackup& backup, bool is_deleted) {
  const store::TableDef& table = backup.stored.directory.definition;
  const store::TableProperties properties = PropertiesOf(table);
  JsonWriter json(call.reply);
  json.BeginObject().Key("BackupDescription").BeginObject().Key("BackupDetails").BeginObject();
  WriteBackupDetails(json, call, backup, is_deleted);
  json.EndObject().Key("SourceTableDetails").BeginObject();
  WriteBackedUpTable(json, call, backup);
  json.Member("TableSizeBytes", backup.bytes).Member("ItemCount", backup.rows);
  WriteKeySchema(json, KeySchema(table));
  WriteTime(json, "TableCreationDateTime", backup.source_created);
  WriteThroughput(json, properties, "");
  json.Member("BillingMode", IsProvisioned(properties) ? "PROVISIONED" : "PAY_PER_REQUEST");
  json.EndObject().Key("SourceTableFeatureDetails").BeginObject();
  WriteBackedUpIndexes(json, table);
  json.EndObject().EndObject().EndObject();
}

// What RestoreTableFromBackup is to change of the table that was backed up.
class RestoreOverrides {
 public:
  explicit RestoreOverrides(const Input& input)
      : is_provisioned_(
            input.Choice<bool>("BillingModeOverride", {"PAY_PER_REQUEST", "PROVISIONED"})),
        throughput_(input, "Override") {
    if (const std::optional<Input> encryption = input.Object("SSESpecificationOverride");
        encryption && encryption->Flag("Enabled").value_or(false)) {
      input.Refuse("SSESpecificationOverride", "KMS encryption");
    }
    for (const bool is_local : {false, true}) {
      const std::string_view member =
          is_local ? "LocalSecondaryIndexOverride" : "GlobalSecondaryIndexOverride";
      (is_local ? replaces_local_ : replaces_global_) = input.Has(member);
      for (const Input& index : input.Objects(member, {0, limit::kGlobalIndexes})) {
        indexes_.push_back(NewIndexIn(index, is_local));
      }
    }
  }

  Status ApplyTo(store::TableDef& table) const {
    store::TableProperties properties = PropertiesOf(table);
    properties.tags.clear();
    properties.expiry_attribute.clear();
    properties.is_protected = false;
    const bool is_provisioned = is_provisioned_.value_or(IsProvisioned(properties));
    SetBillingMode(properties, is_provisioned);
    SHEAF_TRY(throughput_.StoreIn(properties, "", is_provisioned));
    if (is_provisioned) SHEAF_TRY(RequireProvisioned(properties, ""));

    SHEAF_ASSIGN(store::Indexes kept, KeptIndexes(table, properties));
    for (const NewIndex& index : indexes_) {
      SHEAF_TRY(index.throughput.StoreIn(properties, index.definition.name, is_provisioned));
    }
    for (const store::IndexDef& index : kept) {
      if (is_provisioned && !index.is_local())
        SHEAF_TRY(RequireProvisioned(properties, index.name));
    }
    table.indexes = kept.empty() ? nullptr : std::make_shared<store::Indexes>(std::move(kept));
    table.properties = std::make_shared<store::TableProperties>(std::move(properties));
    return {};
  }

 private:
  Result<store::Indexes> KeptIndexes(const store::TableDef& table,
                                     store::TableProperties& properties) const {
    const auto is_same = [](const store::IndexDef& a, const store::IndexDef& b) {
      return a.name == b.name && a.key == b.key && a.sorting_key == b.sorting_key &&
             a.includes_all == b.includes_all && std::ranges::is_permutation(a.include, b.include);
    };
    for (const NewIndex& wanted : indexes_) {
      const auto is_wanted = [&](const auto& index) { return is_same(index, wanted.definition); };
      if (std::ranges::any_of(table.all_indexes(), is_wanted)) continue;
      return Invalid(
          "the backup has no index {} with those keys and that projection; a restore may leave "
          "indexes out, and UpdateTable adds others",
          Quote(wanted.definition.name));
    }
    store::Indexes kept;
    for (const store::IndexDef& index : table.all_indexes()) {
      const auto is_this = [&](const NewIndex& other) { return is_same(index, other.definition); };
      if (!(index.is_local() ? replaces_local_ : replaces_global_) ||
          std::ranges::any_of(indexes_, is_this)) {
        kept.push_back(index);
      } else {
        ForgetThroughput(properties, index.name);
      }
    }
    std::erase_if(properties.index_columns, [&](const store::KeyColumn& column) {
      return std::ranges::none_of(kept, [&](const auto& it) { return it.OrdersBy(column.name); });
    });
    return kept;
  }

  std::optional<bool> is_provisioned_;
  Throughput throughput_;
  bool replaces_global_ = false;
  bool replaces_local_ = false;
  std::vector<NewIndex> indexes_;
};

Status AsRestoreError(Status status, std::string_view table) {
  if (status || status.error().code != Code::kNotEmpty) return status;
  return Raise(Exception::kTableAlreadyExists, "Table already exists: {}", table);
}

}  // namespace

Status CreateBackup(Call& call) {
  const Path path = TablePathIn(call, call.input);
  const auto name = ResourceNameIn(call.input.Require("BackupName"), "BackupName").value_or("");
  SHEAF_TRY(call.faults().Check());
  SHEAF_TRY(call.session.RequireBlocking());
  if (call.state.copy == 0) {
    const auto without_feed = [](store::TableDef& table) {
      table.feed.reset();
      return Status();
    };
    const Result<store::Table> table = OpenTable(call, path);
    const Status begun =
        table ? BeginCallsCopy(
                    call, {.from = path, .to = path, .backup_name = name, .redefine = without_feed})
              : Fail(table.error());
    if (!begun && begun.error().code == Code::kNotFound) {
      return Raise(Exception::kTableNotFound, "{}", MessageOf(begun.error()));
    }
    SHEAF_TRY(Status(begun));
  }
  SHEAF_TRY(AwaitCopy(call, path, path));
  if (call.state.watch) return {};
  std::optional<TableBackup> made;
  SHEAF_TRY(store::ForEachTableBackup(call.session, path, [&](TableBackup backup) {
    if (backup.stored.directory.id == call.state.copy) made = std::move(backup);
  }));
  if (!made) return Fail(Code::kOutcomeUnknown, "the backup has failed, or was deleted at once");
  JsonWriter json(call.reply);
  json.BeginObject().Key("BackupDetails").BeginObject();
  WriteBackupDetails(json, call, *made);
  json.EndObject().EndObject();
  return {};
}

Status DescribeBackup(Call& call) {
  const BackupName name = BackupNameIn(call.input.Require("BackupArn"), "BackupArn");
  SHEAF_TRY(call.faults().Check());
  SHEAF_ASSIGN(const TableBackup backup, FindBackup(call, PathOfTable(call, name.table), name));
  ReplyWithBackup(call, backup, /*is_deleted=*/false);
  return {};
}

Status DeleteBackup(Call& call) {
  const BackupName name = BackupNameIn(call.input.Require("BackupArn"), "BackupArn");
  SHEAF_TRY(call.faults().Check());
  const Path table = PathOfTable(call, name.table);
  SHEAF_ASSIGN(const TableBackup backup, FindReadyBackup(call, table, name));
  Status deleted = store::DeleteTableBackup(call.session, table, backup);
  if (!deleted && deleted.error().code == Code::kNotFound) return BackupNotFound(name.arn);
  ReplyWithBackup(call, backup, /*is_deleted=*/true);
  return deleted;
}

Status ListBackups(Call& call) {
  const Input& input = call.input;
  const Path path = input.Has("TableName") ? TablePathIn(call, input) : Path(call.container);
  const std::size_t most = input.Int("Limit", 1, limit::kListedNames).value_or(limit::kListedNames);
  const double earliest = input.Number("TimeRangeLowerBound").value_or(-INFINITY);
  const double latest = input.Number("TimeRangeUpperBound").value_or(INFINITY);
  const BackupName after = BackupNameIn(input, "ExclusiveStartBackupArn");
  // Every backup is a user's.
  const bool lists =
      input.Choice("BackupType", {"ALL", "USER", "SYSTEM", "AWS_BACKUP"}).value_or(0) < 2;
  SHEAF_TRY(call.faults().Check());

  std::map<std::string, TableBackup> backups;  // By label.
  bool has_more = false;
  SHEAF_TRY(store::ForEachTableBackup(call.session, path, [&](TableBackup backup) {
    const Nanos milliseconds = backup.stored.since / 1'000'000;
    const double created = static_cast<double>(milliseconds) / 1000;
    std::string label = LabelOfBackup(backup);
    if (!lists || created < earliest || created >= latest || label <= after.label) return;
    backups.emplace(std::move(label), std::move(backup));
    if (backups.size() <= most) return;
    backups.erase(std::prev(backups.end()));
    has_more = true;
  }));
  JsonWriter json(call.reply);
  json.BeginObject().Key("BackupSummaries").BeginArray();
  for (const auto& [label, backup] : backups) {
    WriteBackedUpTable(json.BeginObject(), call, backup);
    WriteBackupDetails(json, call, backup);
    json.EndObject();
  }
  json.EndArray();
  if (has_more) json.Member("LastEvaluatedBackupArn", BackupArn(call, backups.rbegin()->second));
  json.EndObject();
  return {};
}

Status RestoreTableFromBackup(Call& call) {
  const Input& input = call.input;
  const auto target = ResourceNameIn(input.Require("TargetTableName"), "TargetTableName");
  const BackupName name = BackupNameIn(input.Require("BackupArn"), "BackupArn");
  const RestoreOverrides overrides(input);
  SHEAF_TRY(call.faults().Check());
  const Path to = PathOfTable(call, target.value_or(""));
  const Path from = PathOfTable(call, name.table);
  SHEAF_TRY(store::RequireReach(call.session, to));
  if (call.state.copy == 0) {
    SHEAF_ASSIGN(const TableBackup backup, FindReadyBackup(call, from, name));
    const auto redefine = [&](store::TableDef& table) { return overrides.ApplyTo(table); };
    Status begun = BeginCallsCopy(
        call, {.from = from, .to = to, .backup = &backup.stored, .redefine = redefine});
    if (!begun && begun.error().code == Code::kNotFound) return BackupNotFound(name.arn);
    SHEAF_TRY(AsRestoreError(std::move(begun), to.view().name()));
  }
  const Result<bool> has_ended = AwaitCopy(call, from, to);
  if (!has_ended) return AsRestoreError(Fail(has_ended.error()), to.view().name());
  if (*has_ended) return ReplyWithChangedTable(call, to);
  if (call.state.watch) return {};
  JsonWriter json(call.reply);
  json.BeginObject().Key("TableDescription").BeginObject().Member("TableName", to.view().name());
  json.Member("TableStatus", "CREATING").Member("TableArn", TableArn(call, to.view().name()));
  json.Member("TableId", TableIdOf(call.state.copy)).EndObject().EndObject();
  return {};
}

}  // namespace sheaf::dynamodb
