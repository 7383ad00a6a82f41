#include "store/backup/backup_bodies.h"

#include "base/bytes.h"
#include "base/text.h"

namespace sheaf::store {
namespace {

constexpr std::size_t kMemoryPerMapEntry = 128;

// The entry of `runs` that holds the block, or its end.
auto RunHolding(auto& runs, std::pair<std::uint64_t, std::uint64_t> block) {
  auto run = runs.upper_bound(block);
  if (run == runs.begin()) return runs.end();
  --run;
  return run->first.first == block.first && block.second - run->first.second < run->second.count
             ? run
             : runs.end();
}

Failure DamagedFile(const BackedUpFile& file, std::string_view problem) {
  return DamagedInBackup(*file.directory, file.key, problem);
}

}  // namespace

Failure DamagedInBackup(const BackedUpDirectory& directory, std::string_view key,
                        std::string_view problem) {
  const KeyCodec codec(IdOf(key), directory.directory.definition.key_rule());
  return Fail(Code::kStorage, "{}: {}", Quote(directory.PathText() + '/' + codec.NameOfKey(key)),
              problem);
}

Status BackupBodies::AddFile(const BackedUpDirectory& directory, std::string_view key,
                             const Body& body) {
  if (!files_.try_emplace(body.id, &directory, std::string(key), body.size).second) {
    return DamagedInBackup(directory, key, "its body is also another file's");
  }
  may_have_blocks_ |= body.size >= kBlockBytes;
  memory_bytes_ += kMemoryPerMapEntry + key.size();
  return {};
}

Result<bool> BackupBodies::AddExtent(std::string_view key, std::string_view row) {
  const auto found = files_.find(IdOf(key));
  if (found == files_.end()) return false;
  BackedUpFile& file = found->second;
  const Result<StoredExtent> extent = DecodeExtent(key, row);
  if (!extent || extent->begin != file.covered || extent->end > file.size) {
    return DamagedFile(file, "its extents are missing or wrong");
  }
  file.covered = extent->end;
  if (extent->blocks.count > 0) SHEAF_TRY(AddClaim(file, extent->begin, extent->blocks));
  if (sink_ != nullptr && !extent->bytes.empty()) {
    SHEAF_TRY(sink_->OnBytes(file, extent->begin, extent->bytes));
  }
  return true;
}

Status BackupBodies::AddClaim(const BackedUpFile& file, std::uint64_t offset,
                              const Blocks& blocks) {
  const BlockNumber first{blocks.upload, blocks.first};
  const auto next = claims_.lower_bound(first);
  if (RunHolding(claims_, first) != claims_.end() ||
      (next != claims_.end() &&
       next->first < BlockNumber{blocks.upload, blocks.first + blocks.count})) {
    return DamagedFile(file, "its blocks are also another file's");
  }
  Claim& claim = claims_[first] = {&file, offset, blocks.count};
  memory_bytes_ += kMemoryPerMapEntry;
  const auto run = RunHolding(early_runs_, first);
  if (run == early_runs_.end()) return {};
  const std::uint64_t skipped = blocks.first - run->first.second;
  if (blocks.count > run->second.count - skipped) return {};
  claim.seen = blocks.count;
  if (sink_ != nullptr) {
    sink_->OnEarlyBlocksOf(file, offset, run->second.first + skipped, blocks.count);
  }
  return {};
}

Result<bool> BackupBodies::AddBlock(std::string_view key, std::string_view row, bool is_early) {
  if (!may_have_blocks_ || row.size() != kBlockBytes) return false;
  const BlockNumber block{IdOf(key), LoadBig64(&key[key.size() - sizeof(std::uint64_t)])};
  if (key != RowsOf(Blocks{block.first, 0, block.second}).begin) return false;
  if (is_early) {
    const auto run = RunHolding(early_runs_, {block.first, block.second - 1});
    if (run != early_runs_.end()) {
      ++run->second.count;
    } else {
      early_runs_[block] = {early_blocks_, 1};
      memory_bytes_ += kMemoryPerMapEntry;
    }
    ++early_blocks_;
    if (sink_ != nullptr) SHEAF_TRY(sink_->OnEarlyBlock(row));
    return true;
  }
  const auto found = RunHolding(claims_, block);
  if (found == claims_.end()) return false;
  Claim& claim = found->second;
  ++claim.seen;
  const std::uint64_t offset = claim.offset + (block.second - found->first.second) * kBlockBytes;
  if (sink_ != nullptr) SHEAF_TRY(sink_->OnBytes(*claim.file, offset, row));
  return true;
}

Status BackupBodies::Finish() const {
  for (const auto& [id, file] : files_) {
    if (file.covered != file.size) return DamagedFile(file, "its extents are missing or wrong");
  }
  for (const auto& [first, claim] : claims_) {
    if (claim.seen != claim.count) return DamagedFile(*claim.file, "a block of it is missing");
  }
  return {};
}

}  // namespace sheaf::store
