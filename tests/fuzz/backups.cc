// The input is a backup, as it is and with the checksums that get it past the first check.
#include "base/bytes.h"
#include "store/backup/backup.h"
#include "tests/fuzz/site.h"
#include "tests/fuzz/target.h"

namespace sheaf::fuzz {
namespace {

using store::FrameKind;

// The input is the contents of a backup's frames, each after its kind and its size.
std::string WithChecksums(std::string_view input) {
  std::string backup;
  store::FrameWriter frames;
  for (ByteReader reader(input); !reader.rest().empty();) {
    const auto kind = reader.Little<FrameKind>();
    frames.Append(backup, kind, reader.Sized());
  }
  return backup;
}

// What a valid input holds.
Rows RowsInFrames(std::string_view input) {
  Rows rows;
  for (ByteReader frames(input); !frames.rest().empty();) {
    const bool has_rows = frames.Little<FrameKind>() == FrameKind::kRows;
    for (ByteReader content(frames.Sized()); has_rows && !content.rest().empty();) {
      const std::string key(content.Sized());
      rows[key] = content.Sized();
    }
  }
  return rows;
}

auto SourceOf(std::string_view bytes) {
  return [bytes](std::span<char> buffer) mutable -> Result<std::size_t> {
    // In small parts, as a pipe may.
    const std::size_t size = bytes.copy(buffer.data(), std::min<std::size_t>(buffer.size(), 11));
    bytes.remove_prefix(size);
    return size;
  };
}

void RunBackup(std::string_view input) {
  auto unsealed = SourceOf(input);
  Accepted(store::FrameParser(std::ref(unsealed)).Skim());

  const std::string backup = WithChecksums(input);
  auto source = SourceOf(backup);
  const ManualClock clock;
  std::optional<TemporaryFolder> folder;
  const bool restored = Accepted(store::Restore(std::ref(source), [&] {
    return Result<std::unique_ptr<engine::Engine>>(OpenEngine(folder.emplace(), clock));
  }));
  if (!folder) return;
  const std::unique_ptr<engine::Engine> engine = OpenEngine(*folder, clock);
  if (restored) {
    Require(RowsIn(*engine) == RowsInFrames(input), "a restore gives the backup's rows");
  }
  Require(Accepted(store::Store::Open(*engine, {.clock = &clock})) == restored,
          "a store opens if and only if its restore finished");
}

Seeds SampleBackups() {
  std::string start;
  Must(store::Backup::Start(Site::Fresh().session(), start));
  auto source = SourceOf(start);
  const auto read = std::ref(source);
  store::FrameParser header(read);
  Must(header.Next());

  std::string rows;
  for (const std::string_view row : {"\1 a header group.", "\2 a header group.suffix"}) {
    AppendSized(rows, row);
    AppendSized(rows, "value");
  }
  std::string input;
  const auto add = [&](FrameKind kind, std::string_view content) {
    AppendLittle(input, kind);
    AppendSized(input, content);
  };
  add(FrameKind::kHeader, header.content());
  add(FrameKind::kRows, rows);
  add(FrameKind::kEnd, {});
  return {input, WithChecksums(input)};
}

const Target kBackups("backups", RunBackup, SampleBackups);

}  // namespace
}  // namespace sheaf::fuzz
