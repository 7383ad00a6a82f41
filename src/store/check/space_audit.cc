#include <algorithm>

#include "base/bytes.h"
#include "store/check/audit.h"
#include "store/items/records.h"
#include "store/jobs/garbage.h"

namespace sheaf::store {
namespace {

// What an unfinished upload claims.
constexpr std::uint64_t kAllBlocks = UINT64_MAX;

// An upload's id, and a block's number in it.
using BlockId = std::pair<std::uint64_t, std::uint64_t>;

BlockId FirstOf(const Audit::Claim& claim) { return {claim.blocks.upload, claim.blocks.first}; }
BlockId AfterLastOf(const Audit::Claim& claim) {
  return {claim.blocks.upload, claim.blocks.first + claim.blocks.count};
}

// Meets the blocks in order with the claims on them.
class BlockAudit {
 public:
  explicit BlockAudit(Audit& audit) : audit_(audit) {
    std::ranges::sort(audit.claims, {}, FirstOf);
  }

  Status Run() {
    const Audit::Claim* furthest = nullptr;
    for (const Audit::Claim& claim : audit_.claims) {
      if (furthest != nullptr && FirstOf(claim) < AfterLastOf(*furthest)) {
        ReportOverlap(*furthest, claim);
      }
      if (furthest == nullptr || AfterLastOf(claim) > AfterLastOf(*furthest)) furthest = &claim;
    }
    for (const Audit::Claim& claim : audit_.claims) {
      if (claim.file.empty()) continue;
      Status whole = CheckBlocks(audit_.reader, claim.blocks);
      if (!whole && whole.error().code == Code::kStorage && audit_.has_moved()) {
        SuspectItem(audit_, claim.key);
      } else {
        SHEAF_TRY(audit_.Absorb(claim.file, std::move(whole)));
      }
    }
    return FindUnclaimed();
  }

 private:
  // Blocks change their owner only when an upload finishes, and when they become garbage.
  void ReportOverlap(const Audit::Claim& a, const Audit::Claim& b) {
    const bool may_have_finished =
        audit_.has_moved() && std::max(a.blocks.count, b.blocks.count) == kAllBlocks;
    for (const Audit::Claim* one : {&a, &b}) {
      if (one->file.empty()) continue;
      if (may_have_finished) {
        SuspectItem(audit_, one->key);
      } else {
        audit_.Damage(one->file, std::string(kSharedBlocks));
      }
    }
  }

  Status FindUnclaimed() {
    std::string from = RangeOf(Space::kBlocks).begin;
    std::uint64_t unclaimed = 0;
    const auto count_up_to = [&](const std::string& end) {
      if (!audit_.knows_all_owners()) return Status();
      return audit_.Walk("the blocks", {from, end}, [&](std::string_view, std::string_view) {
        ++unclaimed;
        return Status();
      });
    };
    for (const Audit::Claim& claim : audit_.claims) {
      const engine::KeyRange rows = RowsOf(claim.blocks);
      SHEAF_TRY(count_up_to(rows.begin));
      from = std::max(from, rows.end);
    }
    SHEAF_TRY(count_up_to(RangeOf(Space::kBlocks).end));
    if (unclaimed > 0)
      audit_.Leftover("the blocks", fmt::format("{} belong to no file", unclaimed));
    return {};
  }

  Audit& audit_;
};

}  // namespace

Status AuditGarbage(Audit& audit) {
  const auto note = [&](std::string_view key, std::string_view row) -> Status {
    const Garbage garbage = DecodeGarbage(key, row);
    switch (garbage.kind) {
      case Garbage::Kind::kDirectory: audit.places[garbage.id].is_dropped = true; return {};
      case Garbage::Kind::kBody: audit.unlinked_bodies.insert(garbage.id); return {};
      case Garbage::Kind::kBlocks:
        audit.claims.push_back({{garbage.id, garbage.detail, garbage.first_block}});
        return {};
      case Garbage::Kind::kRecords:
        return garbage.rows.empty() ? Fail(Code::kStorage, "an entry names no records") : Status();
    }
    return Fail(Code::kStorage, "an entry is of an unknown kind");
  };
  SHEAF_TRY(audit.Walk("the garbage queue", RangeOf(Space::kGarbage), note));
  return audit.Walk("the unfinished uploads", RangeOf(Space::kUploads),
                    [&](std::string_view key, std::string_view) {
                      audit.claims.push_back({{IdOf(key), kAllBlocks}});
                      return Status();
                    });
}

Status AuditIdempotencyRecords(Audit& audit) {
  std::string record;
  bool is_suspect = false;
  return audit.Walk("the idempotency records", RangeOf(Space::kIdempotency),
                    [&](std::string_view key, std::string_view row) -> Status {
                      if (KindOf(key) == kContinuation) return {};
                      record = row;
                      if (IsContinued(row)) {
                        Status whole = CompleteRecord(audit.reader, ItemKey::OfRow(key), record);
                        // It may have expired, and been freed, since its first part was read.
                        if (!whole && whole.error().code == Code::kStorage && audit.has_moved()) {
                          if (!std::exchange(is_suspect, true))
                            audit.suspects.emplace_back(AuditIdempotencyRecords);
                          return {};
                        }
                        SHEAF_TRY(std::move(whole));
                      }
                      ItemView item;
                      return DecodeRecord(record, item);
                    });
}

Status AuditBlocks(Audit& audit) {
  std::uint64_t ownerless = 0;
  std::vector<std::uint64_t> unlinked;
  SHEAF_TRY(audit.ForEachId("the extents", Space::kExtents, [&](std::uint64_t body) {
    if (audit.bodies.contains(body)) return;
    if (audit.unlinked_bodies.contains(body)) {
      unlinked.push_back(body);
    } else {
      ++ownerless;
    }
  }));
  if (ownerless > 0) {
    audit.Leftover("the extents", fmt::format("{} bodies belong to no file", ownerless));
  }
  for (const std::uint64_t body : unlinked) {
    const Result<BodySpace> space = SpaceOfBody(audit.reader, body);
    if (!space) {
      SHEAF_TRY(audit.Absorb("the body of a deleted file", Fail(space.error())));
      continue;
    }
    for (const Blocks& blocks : space->blocks) audit.claims.push_back({blocks});
  }
  return BlockAudit(audit).Run();
}

}  // namespace sheaf::store
