// Long records, bodies, and the collector that frees them.

#include <random>

#include "store/catalog/directories.h"
#include "store/files/files.h"
#include "store/items/idempotency.h"
#include "store/items/run_edit.h"
#include "store/keys/keys.h"
#include "tests/store/fixture.h"

namespace sheaf::store {
namespace {

class SpaceTest : public StoreTest {
 protected:
  std::string ReadFile(std::string_view path) {
    Download download = Must(Download::Open(session(), At(path)));
    std::string bytes;
    Must(download.Read(0, download.size(), bytes));
    return bytes;
  }

  void WriteAt(std::string_view path, std::uint64_t offset, std::string_view bytes) {
    Must(Upload(store()).Commit(session(), At(path), bytes, {.offset = offset}));
  }

  void CollectEverything() {
    // The body of a file that has expired waits its own time.
    for (int round = 0; round < 2; ++round) {
      clock.Move(3600);
      RunJobs();
    }
  }

  std::string RandomBytes(std::size_t size) {
    std::string bytes(size, '\0');
    for (std::size_t i = 0; i < size; i += 61) bytes[i] = static_cast<char>(random());
    return bytes;
  }

  void WriteFile(std::string_view path, std::string_view bytes, bool append = false) {
    Must(Upload(store()).Commit(session(), At(path), bytes, {.append = append}));
  }

  std::mt19937 random{1};
};

TEST_F(SpaceTest, ARecordOfAnySizeComesBackAndLeavesNothingBehind) {
  PutNumber(session(), "t/k", 0);
  const std::size_t rows = StoredRows();
  for (const std::size_t size : {3 * limits::kMiB, limits::kMiB - 30, limits::kMiB - 20,
                                 2 * limits::kMiB, std::size_t{10}}) {
    const std::string bytes = RandomBytes(size);
    const Attribute attribute{"v", Value::Blob(bytes)};
    Must(WriteItem(session(), At("t/k"), {.attributes = {&attribute, 1}}));
    EXPECT_TRUE(Must(GetItem(session(), At("t/k")))->Find("v") == attribute.value) << size;
  }
  EXPECT_EQ(StoredRows(), rows);
}

TEST_F(SpaceTest, AnyRangeOfAnAppendedBodyComesBack) {
  std::string whole;
  for (int step = 0; step < 30; ++step) {
    const std::size_t sizes[] = {0, 1, 3000, kBlockBytes - 1, kBlockBytes, 2 * kBlockBytes + 5};
    const std::string more = RandomBytes(sizes[random() % (step < 6 ? 3 : 6)]);
    WriteFile("f", more, /*append=*/true);
    whole += more;

    Download download = Must(Download::Open(session(), At("f")));
    ASSERT_EQ(download.size(), whole.size());
    const std::size_t end = random() % (whole.size() + 1);
    const std::size_t begin = random() % (end + 1);
    std::string bytes;
    Must(download.Read(begin, end, bytes));
    ASSERT_TRUE(bytes == whole.substr(begin, end - begin)) << step;
  }
}

TEST_F(SpaceTest, WritesAtOffsetsAndCutsMatchAStringAndTheCollectorFreesOnlyWhatTheyUnlink) {
  WriteFile("other", "x");
  const std::size_t rows = StoredRows();
  WriteFile("f", "");
  std::string model;
  const auto any_size = [&] {
    const std::size_t units[] = {1, 1000, 4096, 50'000, kBlockBytes, kBlockBytes + 1};
    return units[random() % 6] * (random() % 6);
  };
  for (int step = 0; step < 400; ++step) {
    const std::size_t offset = any_size() + (random() % 2 == 0 ? any_size() : 0);
    if (random() % 6 == 0) {
      Must(ResizeFile(session(), At("f"), offset, std::nullopt));
      model.resize(offset);
    } else {
      std::string bytes = RandomBytes(any_size() + 1);
      for (char& byte : bytes) byte |= 1;
      WriteAt("f", offset, bytes);
      model.resize(std::max(model.size(), offset + bytes.size()));
      model.replace(offset, bytes.size(), bytes);
    }
    if (step % 20 == 0) {
      CollectEverything();
      ASSERT_LE(RowsIn(Space::kBlocks), model.size() / kBlockBytes) << step;
    }
    ASSERT_TRUE(ReadFile("f") == model) << step;
  }
  Must(WriteItem(session(), At("f"), {.kind = Write::Kind::kDelete}));
  CollectEverything();
  EXPECT_EQ(StoredRows(), rows);
}

TEST_F(SpaceTest, ASmallWriteReplacesOneBlockAndZerosTakeNone) {
  const std::string first = RandomBytes(8 * kBlockBytes);
  WriteFile("f", first);
  Download earlier = Must(Download::Open(session(), At("f")));
  WriteAt("f", 3 * kBlockBytes + 5, "new");
  Must(ResizeFile(session(), At("f"), limits::kFileBytes, std::nullopt));
  CollectEverything();

  EXPECT_EQ(RowsIn(Space::kBlocks), 7);
  EXPECT_LT(RowsIn(Space::kExtents), 16);
  std::string bytes;
  Must(earlier.Read(0, earlier.size(), bytes));
  EXPECT_TRUE(bytes == first);
}

TEST_F(SpaceTest, TinyWritesShareExtents) {
  const std::size_t writes = 3000;
  WriteFile("f", "");
  Must(ResizeFile(session(), At("f"), 4 * writes, std::nullopt));
  for (std::size_t i = 0; i < 2 * writes; ++i) WriteAt("f", 4 * i, "ab");
  EXPECT_LT(RowsIn(Space::kExtents), 10);
}

TEST_F(SpaceTest, ACutOfMoreExtentsThanOneTransactionTakesIsCompleted) {
  const std::string page = RandomBytes(4096);
  for (int i = 0; i < 4200; ++i) WriteFile("f", page, /*append=*/true);
  EXPECT_EQ(Must(ResizeFile(session(), At("f"), 5000, std::nullopt)).body.size, 5000);
  EXPECT_TRUE(ReadFile("f") == (page + page).substr(0, 5000));
  EXPECT_EQ(RowsIn(Space::kExtents), 2);
}

TEST_F(SpaceTest, ADownloadKeepsItsVersionWhileTheBodyIsReplacedAndFreed) {
  const std::string first = RandomBytes(2 * kBlockBytes);
  WriteFile("f", first);
  Download download = Must(Download::Open(session(), At("f")));
  WriteFile("f", "second");
  CollectEverything();

  std::string bytes;
  Must(download.Read(0, download.size(), bytes));
  EXPECT_TRUE(bytes == first);
}

TEST_F(SpaceTest, TheCollectorLeavesNoRowOfWhatIsGoneAndSparesTheRest) {
  const std::string kept = RandomBytes(kBlockBytes + 7);
  WriteFile("kept/f", kept);
  const std::size_t rows = StoredRows();

  for (int i = 0; i < 300; ++i) PutNumber(session(), fmt::format("gone/a/b/{}", i), i);
  WriteFile("gone/a/f", RandomBytes(2 * kBlockBytes + 7));
  PutNumber(session(), "kept/brief", 1, /*time_to_live=*/5);
  Must(Upload(store()).Add(session(), RandomBytes(kBlockBytes)));
  Must(PurgeDirectory(session(), At("gone")));
  Reopen();
  CollectEverything();

  EXPECT_EQ(StoredRows(), rows);
  std::string bytes;
  Must(Must(Download::Open(session(), At("kept/f"))).Read(0, kept.size(), bytes));
  EXPECT_TRUE(bytes == kept);
}

TEST_F(SpaceTest, TheCollectorSparesAnUploadThatIsUnderWay) {
  const std::string block = RandomBytes(kBlockBytes);
  Upload upload(store());
  Must(upload.Add(session(), block));
  CollectEverything();
  Must(upload.Commit(session(), At("f"), "", {}));

  std::string bytes;
  Must(Must(Download::Open(session(), At("f"))).Read(0, kBlockBytes, bytes));
  EXPECT_TRUE(bytes == block);
}

TEST_F(SpaceTest, AnIdempotencyRecordLastsItsWindowFromAnyMomentAndIsThenFreed) {
  const Path path = At("t/g");
  const auto is_repeat = [&](std::string_view token) {
    bool found = false;
    Must(EditItem(session(), path.view().parent(), path.view().name(),
                  [&](Edit& edit, Table& table) -> Status {
                    IdempotencyRecord record(edit, table, "g", token, 1);
                    std::string reply;
                    SHEAF_ASSIGN(found, record.Recall(reply));
                    return found ? Status() : record.Remember("reply");
                  }));
    return found;
  };
  for (int round = 0; round < 20; ++round) {
    const std::string token = std::to_string(round);
    EXPECT_FALSE(is_repeat(token));
    clock.Move(limits::kIdempotencyWindow.count() - 1);
    RunJobs();
    EXPECT_TRUE(is_repeat(token));
    clock.Move(1);
    EXPECT_FALSE(is_repeat(token));
    clock.Move(37);
  }
  CollectEverything();
  EXPECT_EQ(RowsIn(Space::kIdempotency), 0);
}

}  // namespace
}  // namespace sheaf::store
