#include "engine/rocks/sync_mark.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <random>

#include "base/bytes.h"
#include "base/hash.h"
#include "base/limits.h"

namespace sheaf::engine::rocks {
namespace {

// The content of the file, and of a note.
struct Mark {
  static Mark Of(Ticket ticket, std::uint64_t salt) {
    return {ticket, Hash({reinterpret_cast<const char*>(&ticket), sizeof ticket}), salt};
  }
  bool is_whole() const { return checksum == Of(ticket, salt).checksum; }

  Ticket ticket = 0;
  std::uint64_t checksum = 0;
  std::uint64_t salt = 0;  // 0 in a file that ends before it.
};
static_assert(sizeof(Mark) == 24);

std::string MarkPath(const std::string& folder) { return folder + "/SYNCED"; }

Mark ReadMark(const std::string& folder) {
  Mark mark;
  std::ifstream(MarkPath(folder)).read(reinterpret_cast<char*>(&mark), sizeof mark);
  if (!mark.is_whole()) mark.ticket = 0;
  return mark;
}

Ticket HighestNote(const std::filesystem::path& log, std::uint64_t salt) {
  // RocksDB splits a record at every 32 KiB of the log, so no whole note crosses a piece's end.
  std::string piece(256 * limits::kKiB, '\0');
  std::ifstream file(log);
  Ticket highest = 0;
  while (file.read(piece.data(), std::ssize(piece)).gcount() > 0) {
    const char* const end = piece.data() + file.gcount();
    for (const char* at = piece.data() + offsetof(Mark, salt); at < end; at += sizeof salt) {
      at = static_cast<const char*>(memmem(at, end - at, &salt, sizeof salt));
      if (at == nullptr) break;
      const auto note = LoadLittle<Mark>(at - offsetof(Mark, salt));
      if (note.is_whole()) highest = std::max(highest, note.ticket);
    }
  }
  return highest;
}

}  // namespace

Ticket SyncMark::Read(const std::string& folder) { return ReadMark(folder).ticket; }

Status SyncMark::Check(const std::string& folder, Ticket recovered) {
  const Mark mark = ReadMark(folder);
  Ticket durable = mark.ticket;
  std::error_code unreadable;  // RocksDB has listed the folder already.
  for (const auto& entry : std::filesystem::directory_iterator(folder + "/rocksdb", unreadable)) {
    if (mark.salt == 0 || entry.path().extension() != ".log") continue;
    durable = std::max(durable, HighestNote(entry.path(), mark.salt));
  }
  if (recovered >= durable) return {};
  return Fail(Code::kStorage,
              "the log is damaged or cut short, and the last {} changes of rows that were on disk "
              "cannot be replayed. To discard them for good, and go on with the store as it was "
              "before them, delete '{}'",
              durable - recovered, MarkPath(folder));
}

Result<std::unique_ptr<SyncMark>> SyncMark::Open(const std::string& folder) {
  const std::string path = MarkPath(folder);
  const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  if (descriptor < 0) {
    return Fail(Code::kStorage, "cannot write '{}': {}", path, std::strerror(errno));
  }
  std::random_device random;
  const std::uint64_t salt = std::uniform_int_distribution<std::uint64_t>(1)(random);
  return std::unique_ptr<SyncMark>(new SyncMark(descriptor, salt));
}

SyncMark::~SyncMark() { close(descriptor_); }

void SyncMark::Start(Ticket durable) {
  Write(durable);
  Sync();
}

void SyncMark::Raise(Ticket durable) {
  Write(durable);
  unnoted_.store(durable, std::memory_order_relaxed);
}

// If this or a write fails, the mark only lags.
void SyncMark::Sync() const { fsync(descriptor_); }

void SyncMark::Write(Ticket durable) const {
  const Mark mark = Mark::Of(durable, salt_);
  std::ignore = pwrite(descriptor_, &mark, sizeof mark, 0);
}

void SyncMark::Annotate(rocksdb::WriteBatch& batch) {
  if (unnoted_.load(std::memory_order_relaxed) == 0) return;
  if (const Ticket durable = unnoted_.exchange(0, std::memory_order_relaxed); durable != 0) {
    const Mark note = Mark::Of(durable, salt_);
    batch.PutLogData({reinterpret_cast<const char*>(&note), sizeof note});
  }
}

}  // namespace sheaf::engine::rocks
