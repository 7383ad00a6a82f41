#include "engine/rocks/disk_room.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstring>
#include <thread>

#include "base/log.h"

namespace sheaf::engine::rocks {
namespace {

constexpr std::uint64_t kCreditBytes = limits::kMiB;
// For RocksDB's small files, and for what is admitted while the disk is being looked at.
constexpr std::uint64_t kSpareBytes = 4 * limits::kMiB;
// Covers the rounding to a file system's blocks.
constexpr std::uint64_t kLeastDraw = 64 * limits::kKiB;
constexpr std::chrono::milliseconds kRetryPause{50};
static_assert(4 * kCreditBytes <= DiskRoom::kReserveBytes / 2, "deletes leave enough for the log");

// RocksDB has no code for a quota.
bool IsOutOfRoom(const rocksdb::Status& status) {
  return status.IsNoSpace() ||
         (status.IsIOError() && status.ToString().ends_with(std::strerror(EDQUOT)));
}

Failure Full(std::string_view cause) {
  return Fail(Code::kNoSpace,
              "the server's disk is full, so writes are refused: {}. Free some space or delete "
              "data; writes then resume by themselves",
              cause);
}

}  // namespace

Result<std::unique_ptr<DiskRoom>> DiskRoom::Open(std::shared_ptr<rocksdb::FileSystem> files,
                                                 const std::string& folder) {
  const std::string path = folder + "/RESERVE";
  const int reserve = open(path.c_str(), O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
  if (reserve < 0) {
    return Fail(errno == EACCES || errno == EROFS ? Code::kInvalidArgument : Code::kStorage,
                "cannot create '{}': {}", path, std::strerror(errno));
  }
  unlink(path.c_str());
  return std::unique_ptr<DiskRoom>(new DiskRoom(std::move(files), folder, reserve));
}

DiskRoom::~DiskRoom() { close(reserve_); }

void DiskRoom::Start(std::function<std::uint64_t()> working_bytes) {
  working_bytes_ = std::move(working_bytes);
  may_wait_ = true;
}

std::optional<std::uint64_t> DiskRoom::FreeBytes() const {
  std::uint64_t free = 0;
  if (!files_->GetFreeSpace(folder_, {}, &free, nullptr).ok()) return std::nullopt;
  return free;
}

Status DiskRoom::Examine(std::size_t bytes, Write write) {
  if (is_waiting()) return Full("earlier writes are waiting for room");
  const std::uint64_t working_bytes = working_bytes_();
  const std::lock_guard lock(mutex_);
  Status state = HasRoom(0, Write::kAdds, working_bytes);
  Announce(state);
  credit_ = state ? kCreditBytes : 0;
  if (state && bytes <= kCreditBytes) return state;
  return HasRoom(bytes, write, working_bytes);
}

Status DiskRoom::HasRoom(std::uint64_t bytes, Write write, std::uint64_t working_bytes) {
  if (is_damaged_) return compaction_;
  // If the disk does not say, the reserve still guards the log.
  const std::uint64_t free = FreeBytes().value_or(UINT64_MAX / 2);
  if (write == Write::kRemoves && free + reserved_bytes_ >= bytes + kReserveBytes / 2) return {};
  SHEAF_TRY(Status(compaction_));
  // Its bytes go to the log, and then to a table file.
  const std::uint64_t needed =
      2 * bytes + working_bytes + kSpareBytes + kReserveBytes - reserved_bytes_;
  if (free < needed) {
    return Full(fmt::format("{} MiB are free and {} are needed", free / limits::kMiB,
                            needed / limits::kMiB + 1));
  }
  if (reserved_bytes_ == kReserveBytes) return {};
  if (const int error = posix_fallocate(reserve_, 0, kReserveBytes); error != 0) {
    std::ignore = ftruncate(reserve_, static_cast<off_t>(reserved_bytes_));
    return Full(std::strerror(error));
  }
  reserved_bytes_ = kReserveBytes;
  return {};
}

void DiskRoom::Announce(const Status& state) {
  if (std::exchange(was_refusing_, !state) == !state) return;
  if (state) {
    LogInfo("writes are accepted again");
  } else {
    LogError(state.error().detail);
  }
}

rocksdb::IOStatus DiskRoom::RetryWhileFull(File file, std::size_t bytes,
                                           absl::FunctionRef<rocksdb::IOStatus()> attempt) {
  rocksdb::IOStatus status = attempt();
  while (IsOutOfRoom(status) && file == File::kLog && DrawOnReserve(bytes)) status = attempt();
  if (!IsOutOfRoom(status) || !may_wait_) return status;
  {
    const std::lock_guard lock(mutex_);
    ++waiting_;
    credit_ = 0;
    Announce(Full(status.ToString()));
  }
  while (IsOutOfRoom(status) && may_wait_) {
    std::this_thread::sleep_for(kRetryPause);
    status = attempt();
  }
  credit_ = 0;
  --waiting_;
  return status;
}

bool DiskRoom::DrawOnReserve(std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  credit_ = 0;
  if (reserved_bytes_ == 0) return false;
  // No more than is needed, since whatever filled the disk may take the rest.
  reserved_bytes_ -= std::min(reserved_bytes_, bytes + kLeastDraw);
  return ftruncate(reserve_, static_cast<off_t>(reserved_bytes_)) == 0;
}

void DiskRoom::NoteCompaction(const rocksdb::Status& outcome) {
  const std::lock_guard lock(mutex_);
  // Damage stays, whatever else can be compacted.
  if (is_damaged_) return;
  if (outcome.ok()) {
    compaction_ = {};
    return;
  }
  credit_ = 0;
  if (IsOutOfRoom(outcome)) {
    compaction_ = Full("there is no room to compact the store's files");
  } else if (outcome.IsCorruption()) {
    is_damaged_ = true;
    compaction_ = Fail(Code::kStorage,
                       "the store is damaged, so writes are refused: {}. Stop the server and run "
                       "`sheaf check`",
                       outcome.ToString());
  } else {
    compaction_ = Fail(Code::kUnavailable,
                       "writes are refused until the store's files can be compacted again: {}",
                       outcome.ToString());
  }
  Announce(compaction_);
}

}  // namespace sheaf::engine::rocks
