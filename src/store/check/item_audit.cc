#include "base/bytes.h"
#include "base/text.h"
#include "store/check/audit.h"
#include "store/check/naming_audit.h"
#include "store/items/records.h"
#include "store/streams/chunks.h"
#include "store/streams/shards.h"

namespace sheaf::store {
namespace {

std::uint64_t InodeId(std::uint64_t container, std::uint64_t inode) {
  return container << 32 | inode;
}

class TableAudit {
 public:
  TableAudit(Audit& audit, std::uint64_t id, const Audit::Place& place)
      : audit_(audit),
        id_(id),
        place_(place),
        path_(audit.PathOf(id)),
        codec_(id, place.directory.definition.key_rule()),
        naming_(audit, id) {}

  Status Run() {
    if (!place_.is_dropped) SHEAF_TRY(naming_.Start());
    return audit_.Walk(
        path_, RangeOf(Space::kItems, id_), [this](std::string_view key, std::string_view row) {
          return Absorb(key, place_.is_dropped ? NoteDropped(key, row) : Read(key, row));
        });
  }

  // For an audit that looks at suspects: one row, if it still exists, and its body's blocks.
  Status RunOn(std::string_view key) {
    std::string row;
    SHEAF_ASSIGN(const bool found, audit_.reader.Get(key, row));
    if (!found) return {};
    if (place_.is_dropped) return Absorb(key, NoteDropped(key, row));
    audit_.bodies.clear();
    audit_.claims.clear();
    SHEAF_TRY(naming_.Start());
    SHEAF_TRY(Absorb(key, Read(key, row)));
    for (const Audit::Claim& claim : audit_.claims) {
      SHEAF_ASSIGN(const bool is_unfinished,
                   audit_.reader.Get(UploadKey(claim.blocks.upload), row));
      if (is_unfinished) audit_.Damage(claim.file, std::string(kSharedBlocks));
      SHEAF_TRY(Absorb(key, CheckBlocks(audit_.reader, claim.blocks)));
    }
    return {};
  }

 private:
  Status Absorb(std::string_view key, Status status) {
    if (status || (status.error().code == Code::kStorage && Defers(key))) return {};
    return audit_.Absorb(NameOf(key), std::move(status));
  }

  // Whether what looks wrong in this row is left for a fresh snapshot.
  bool Defers(std::string_view key) {
    if (!audit_.has_moved()) return false;
    if (std::exchange(last_suspect_, key) != key) SuspectItem(audit_, key);
    return true;
  }

  std::string NameOf(std::string_view key) const { return path_ + codec_.NameOfKey(key); }

  // The collector may have removed any of its rows, and needs the headers of the rest.
  Status NoteDropped(std::string_view key, std::string_view row) {
    if (!IsOrderKey(key.substr(engine::kKeyHeaderBytes))) return {};
    ItemHeader header;
    SHEAF_TRY(DecodeRowHeader(row, header));
    if (header.body.inode != 0) audit_.inodes.insert(InodeId(ContainerOf(id_), header.body.inode));
    if (header.body.id != 0) audit_.unlinked_bodies.insert(header.body.id);
    return {};
  }

  Status Read(std::string_view key, std::string_view row) {
    const std::string_view order_key = key.substr(engine::kKeyHeaderBytes);
    const char kind = KindOf(key);
    if (!IsInItsSlice(key) ||
        (!IsOrderKey(order_key) && kind != kContinuation && kind != kIdempotency)) {
      return Fail(Code::kStorage, "its key is malformed");
    }
    if (kind == kContinuation) return CheckPart(key);
    if (IsContinued(row)) {
      SHEAF_TRY(CompleteRecord(audit_.reader, ItemKey::OfRow(key), buffer_.assign(row)));
      row = buffer_;
    }
    ItemView item;
    SHEAF_TRY(DecodeRecord(row, item));
    SHEAF_TRY(CheckAttributeOrder(item.attributes));
    if (kind != kIdempotency) SHEAF_TRY(naming_.Check(key, item));
    audit_.inventory.items += kind != kIdempotency;
    const int holds = (item.header.expires != 0 ? kHoldsExpiring : 0) |
                      (item.header.body.inode != 0 ? kHoldsFiles : 0);
    if ((holds & ~place_.directory.holds) != 0 && !std::exchange(holds_more_, true) &&
        !Defers(key)) {
      audit_.Damage(path_, "its entry does not say that it holds files or items that expire");
    }
    if (item.header.shard || place_.directory.definition.stream) {
      SHEAF_TRY(CheckShard(key, item.header));
    }
    return item.header.body.inode == 0 ? Status() : CheckFile(key, item.header.body);
  }

  Status CheckShard(std::string_view key, const ItemHeader& header) {
    const std::optional<StreamDef>& stream = place_.directory.definition.stream;
    const std::optional<std::uint32_t> number = ShardNamed(codec_.NameOfKey(key));
    if (!header.shard) {
      return number ? Fail(Code::kStorage, "it has a shard's name, and is none") : Status();
    }
    if (!stream || !number || *number >= stream->shards) {
      return Fail(Code::kStorage, "it is a shard that its directory cannot have");
    }
    return CheckRecords(audit_.reader, ShardLog(ItemKey::OfRow(key), header));
  }

  Status CheckPart(std::string_view key) {
    SHEAF_ASSIGN(const bool found, audit_.reader.Get(ItemKey::OfPart(key).bytes(), buffer_));
    if (found) return {};
    return Fail(Code::kStorage, "the start of a long record in this row group is missing");
  }

  Status CheckFile(std::string_view key, const Body& body) {
    const std::string path = NameOf(key);
    audit_.inventory.body_bytes += body.size;
    const bool is_new = audit_.inodes.insert(InodeId(ContainerOf(id_), body.inode)).second;
    std::string expected;
    AppendLittle(expected, id_);
    expected.append(path, path_.size());
    std::string row;
    SHEAF_TRY(audit_.reader.Get(InodeKey(ContainerOf(id_), body.inode), row));
    if (row != expected && !Defers(key)) {
      audit_.Damage(path, "its row in the inode index is missing or wrong");
    }

    if (body.id == 0) return {};
    // A file that was renamed meanwhile is met twice.
    if (!is_new && audit_.has_moved() && audit_.bodies.contains(body.id)) return {};
    // No body passes to another file or leaves the garbage, so this holds across snapshots too.
    if (!audit_.bodies.insert(body.id).second || audit_.unlinked_bodies.contains(body.id)) {
      return audit_.Absorb(
          path, Fail(Code::kStorage, "its body is also another file's, or waits to be freed"));
    }
    SHEAF_ASSIGN(const std::vector<Blocks> used, CheckExtents(audit_.reader, body));
    for (const Blocks& blocks : used) audit_.claims.push_back({blocks, path, std::string(key)});
    return {};
  }

  Audit& audit_;
  const std::uint64_t id_;
  const Audit::Place& place_;
  const std::string path_;
  const KeyCodec codec_;
  NamingAudit naming_;
  bool holds_more_ = false;
  std::string last_suspect_;
  std::string buffer_;
};

void ReportMissingFile(const Audit& audit, std::string_view inode_row) {
  ByteReader place(inode_row);
  const std::string directory = audit.PathOf(place.Little<std::uint64_t>());
  audit.Damage(directory + std::string(place.rest()), "it is in the inode index, but missing");
}

// The file may have been made or renamed since its directory was read.
Status RecheckInode(Audit& fresh, const std::string& key, std::int64_t inode) {
  std::string row;
  SHEAF_ASSIGN(const bool is_indexed, fresh.reader.Get(key, row));
  if (!is_indexed) return {};
  ByteReader location(row);
  const auto place = fresh.places.find(location.Little<std::uint64_t>());
  if (place != fresh.places.end()) {
    const KeyCodec codec(place->first, place->second.directory.definition.key_rule());
    ItemKey item;
    ItemName name;
    std::string record;
    if (codec.Locate(location.rest(), item, name))
      SHEAF_TRY(fresh.reader.Get(item.bytes(), record));
    if (ItemHeader header; DecodeRowHeader(record, header) && header.body.inode == inode) {
      return TableAudit(fresh, place->first, place->second).RunOn(item.bytes());
    }
  }
  ReportMissingFile(fresh, row);
  return {};
}

Status AuditInodes(Audit& audit) {
  const auto look = [&](std::string_view key, std::string_view row) -> Status {
    const std::int64_t inode = ParseInt(LabelOf(key)).value_or(0);
    if (!audit.is_complete || audit.inodes.contains(InodeId(IdOf(key), inode))) return {};
    if (audit.has_moved()) {
      audit.suspects.emplace_back([key = std::string(key), inode](Audit& fresh) {
        return RecheckInode(fresh, key, inode);
      });
    } else {
      ReportMissingFile(audit, row);
    }
    return {};
  };
  return audit.Walk("the inode index", RangeOf(Space::kInodes), look);
}

void ReportUnlistedTable(Audit& audit, std::uint64_t id) {
  audit.Damage(audit.PathOf(id), "it holds items, but is not in the catalog");
  audit.is_complete = false;
}

// The table may have been made since the catalog was read.
Status RecheckTable(Audit& fresh, std::uint64_t id) {
  if (fresh.places.contains(id)) return {};
  return fresh.reader.ForEach(RangeOf(Space::kItems, id), [&](std::string_view, std::string_view) {
    ReportUnlistedTable(fresh, id);
    return Result<bool>(false);
  });
}

}  // namespace

void SuspectItem(Audit& audit, std::string_view key) {
  audit.suspects.emplace_back([key = std::string(key)](Audit& fresh) {
    const auto place = fresh.places.find(IdOf(key));
    if (place == fresh.places.end()) return Status();
    return TableAudit(fresh, place->first, place->second).RunOn(key);
  });
}

Status AuditItems(Audit& audit) {
  // The dropped ones go first, so that it is known which bodies are to be freed.
  for (const bool dropped : {true, false}) {
    for (const auto& [id, place] : audit.places) {
      if (place.is_dropped == dropped) SHEAF_TRY(TableAudit(audit, id, place).Run());
    }
  }
  SHEAF_TRY(audit.ForEachId("the items", Space::kItems, [&](std::uint64_t id) {
    if (audit.places.contains(id)) return;
    if (!audit.has_moved()) return ReportUnlistedTable(audit, id);
    audit.suspects.emplace_back([id](Audit& fresh) { return RecheckTable(fresh, id); });
  }));
  SHEAF_TRY(audit.ForEachId("the records", Space::kRecords, [&](std::uint64_t id) {
    if (!audit.places.contains(id)) audit.Leftover(audit.PathOf(id), "its records outlast it");
  }));
  return AuditInodes(audit);
}

}  // namespace sheaf::store
