// The input is a backup, as it is and with the checksums that get it past the first check.
#include "base/bytes.h"
#include "store/backup/backup_codec.h"
#include "store/backup/restore.h"
#include "store/check/check.h"
#include "store/moments/moment_list.h"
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
      if (store::DirectoryOfSchemaRow(key) != 0 || key == store::MomentListKey()) rows.erase(key);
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

// For one whose header is valid.
bool IsCompressed(std::string_view backup) {
  store::BackupDecoder decoder;
  Must(decoder.Take(backup));
  return decoder.header().is_compressed;
}

void AddFrame(std::string& input, FrameKind kind, std::string_view content) {
  AppendLittle(input, kind);
  AppendSized(input, content);
}

// That of a backup that is not compressed, so that a change to the input is one to a row.
std::string PlainHeader() {
  std::string header;
  AppendVarint(header, store::kFormat);
  AppendLittle(header, ManualClock().Now());
  return header;
}

void RunBackup(std::string_view input) {
  auto unsealed = SourceOf(input);
  Accepted(store::CheckRestorable(std::ref(unsealed)));

  const std::string backup = WithChecksums(input);
  auto source = SourceOf(backup);
  const ManualClock clock;
  std::optional<TemporaryFolder> folder;
  const bool restored = Accepted(store::Restore(std::ref(source), [&] {
    return Result<std::unique_ptr<engine::Engine>>(OpenEngine(folder.emplace(), clock));
  }));
  if (!folder) return;
  const std::unique_ptr<engine::Engine> engine = OpenEngine(*folder, clock);
  if (restored && !IsCompressed(backup)) {
    Require(RowsIn(*engine) == RowsInFrames(input), "a restore gives the backup's rows");
  }
  Require(Accepted(store::Store::Open(*engine, {.clock = &clock})) == restored,
          "a store opens if and only if its restore finished");
}

Seeds SampleBackups() {
  std::string rows;
  for (const std::string_view row : {"\1 a header group.", "\2 a header group.suffix"}) {
    AppendSized(rows, row);
    AppendSized(rows, "value");
  }
  std::string input;
  AddFrame(input, FrameKind::kHeader, PlainHeader());
  AddFrame(input, FrameKind::kRows, rows);
  AddFrame(input, FrameKind::kEnd, {});
  return {input, WithChecksums(input)};
}

const Target kBackups("backups", RunBackup, SampleBackups);

// The input is a table's path, and then the rows of a backup that a server is to restore it from.
void RunTableRestore(std::string_view input) {
  ByteReader fields(input);
  const std::string_view table = fields.Sized();
  if (table.find_first_of(" \n") != std::string_view::npos) return;
  std::string frames;
  AddFrame(frames, FrameKind::kHeader, PlainHeader());
  AddFrame(frames, FrameKind::kRows, fields.rest());
  AddFrame(frames, FrameKind::kEnd, {});
  const std::string backup = WithChecksums(frames);

  Site& site = Site::Fresh();
  RequireSound(site.Send("VerifyBackup /\n\n" + backup));
  const http::Response reply =
      site.Send(fmt::format("RestoreTable /projects/restored/?from={}\n\n{}", table, backup));
  RequireSound(reply);
  if (reply.status != 200) return;
  RequireSound(site.Send("Query /projects/restored/\n\n{}"));
  Must(store::Check(*Must(site.session().engine().Snapshot()), nullptr,
                    [](const store::Finding& finding) {
                      Require(finding.kind == store::Finding::Kind::kMixedTable,
                              "a restored table is whole", finding.problem);
                    }));
}

Seeds SampleTableRestores() {
  std::string rows;
  for (const auto& [key, value] : Site::Fresh().first_rows()) {
    // A block would make every input long.
    if (value.size() > limits::kKiB) continue;
    AppendSized(rows, key);
    AppendSized(rows, value);
  }
  Seeds seeds;
  for (const std::string_view table : {"bigdata/ddb", "bigdata/events", "bigdata/t", "users/t"}) {
    AppendSized(seeds.emplace_back(), table);
    seeds.back().append(rows);
  }
  return seeds;
}

const Target kTableRestores("table_restores", RunTableRestore, SampleTableRestores);

}  // namespace
}  // namespace sheaf::fuzz
