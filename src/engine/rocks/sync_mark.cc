#include "engine/rocks/sync_mark.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <fstream>

#include "base/bytes.h"
#include "base/hash.h"

namespace sheaf::engine::rocks {
namespace {

using MarkBytes = std::array<char, 2 * sizeof(Ticket)>;

std::string MarkPath(const std::string& folder) { return folder + "/SYNCED"; }

MarkBytes EncodeMark(Ticket ticket) {
  MarkBytes bytes;
  StoreLittle(bytes.data(), ticket);
  StoreLittle(bytes.data() + sizeof ticket, Hash({bytes.data(), sizeof ticket}));
  return bytes;
}

}  // namespace

Ticket SyncMark::Read(const std::string& folder) {
  MarkBytes bytes{};
  std::ifstream(MarkPath(folder)).read(bytes.data(), bytes.size());
  const auto ticket = LoadLittle<Ticket>(bytes.data());
  return bytes == EncodeMark(ticket) ? ticket : 0;
}

Status SyncMark::Check(const std::string& folder, Ticket recovered) {
  const Ticket durable = Read(folder);
  if (recovered >= durable) return {};
  return Fail(Code::kStorage,
              "the log is damaged or cut short, and the last {} changes of rows that were on disk "
              "are lost. To go on with the store as it was before them, delete '{}'",
              durable - recovered, MarkPath(folder));
}

Result<SyncMark> SyncMark::Open(const std::string& folder) {
  const std::string path = MarkPath(folder);
  const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
  if (descriptor >= 0) return SyncMark(descriptor);
  return Fail(Code::kStorage, "cannot write '{}': {}", path, std::strerror(errno));
}

SyncMark::~SyncMark() {
  if (descriptor_ >= 0) close(descriptor_);
}

void SyncMark::Raise(Ticket durable) const {
  const MarkBytes bytes = EncodeMark(durable);
  // If this fails, the mark lags.
  std::ignore = pwrite(descriptor_, bytes.data(), bytes.size(), 0);
}

}  // namespace sheaf::engine::rocks
