// Rows that Sheaf did not write, but that a backup with valid checksums can bring.

#include "base/bytes.h"
#include "store/backup/backup_format.h"
#include "store/backup/restore.h"
#include "store/catalog/catalog.h"
#include "store/catalog/directories.h"
#include "store/keys/keys.h"
#include "store/scan/listing.h"
#include "tests/store/fixture.h"

namespace sheaf::store {
namespace {

class ForgedRowTest : public StoreTest {
 protected:
  ForgedRowTest() {
    PutNumber(session(), "t/a", 1, /*time_to_live=*/1000);
    table = Must(GetTable(session(), path));
    item_key = table.codec().PositionOf("a").KeyIn(table.id);
    Must(session().engine().Get(item_key, item_row));
  }

  void Forge(std::string_view key, std::string_view row) {
    Must(session().engine().Transact({}, [&](engine::Transaction& transaction) {
      transaction.Put(key, row);
      return Status();
    }));
  }

  std::vector<std::string> Listing(PathView directory) {
    std::vector<std::string> names;
    Must(List(session(), directory, {}, [&](const ListEntry& entry) {
      names.emplace_back(entry.name);
      return true;
    }));
    return names;
  }

  Result<int> ItemsInContainer() {
    int items = 0;
    SHEAF_TRY(Scan(session(), At(""), {.whole_container = true},
                   [&](const ItemView&) { return ++items > 0; }));
    return items;
  }

  std::string ParentRows() const { return DirectoriesGroup(table.container) + 'p'; }

  const Path path = At("t");
  Table table;
  std::string item_key;
  std::string item_row;
};

TEST_F(ForgedRowTest, AKeyOfNoKnownKindIsNotAnItem) {
  for (const std::string_view suffix : {"", "\x80"}) {
    Forge(std::string(engine::GroupOf(item_key)).append(suffix), item_row);
  }
  EXPECT_THAT(Listing(path), testing::ElementsAre("a"));
}

TEST_F(ForgedRowTest, DamagedItemsStopNeitherExpiryNorTheFreeingOfTheirTable) {
  for (int i = 0; i < 20; ++i) {
    PutNumber(session(), fmt::format("t/{}", i), i, /*time_to_live=*/5);
    const std::string key = table.codec().PositionOf(fmt::format("{}.bad", i)).KeyIn(table.id);
    Forge(key, i % 2 == 0 ? "\x7F" : item_row.substr(0, item_row.size() - 3));
  }
  Reopen();
  clock.Move(2000);
  RunJobs();
  EXPECT_EQ(RowsIn(Space::kItems), 20);
  Must(PurgeDirectory(session(), path));
  clock.Move(2000);
  RunJobs();
  EXPECT_EQ(RowsIn(Space::kItems), 0);
}

TEST_F(ForgedRowTest, CatalogKeysThatStopShortAreNotReadPastTheirEnd) {
  const std::string entries = EntriesOf(table.parent).begin;
  std::string key = entries, row;
  AppendOrderKey(key, "t");
  Must(session().engine().Get(key, row));
  Forge(entries + "u.", row);
  EXPECT_THAT(Listing(At("")), testing::ElementsAre("t", "u"));
  Forge(ParentRows() + '\xFF', "");
  EXPECT_EQ(Must(ItemsInContainer()), 1);
}

TEST_F(ForgedRowTest, ADirectoryInsideItselfIsAnError) {
  std::string key = ParentRows(), row;
  AppendBig64(key, table.id);
  AppendLittle(row, table.id);
  Forge(key, row);
  EXPECT_THAT(ItemsInContainer(), FailsWith(Code::kStorage, "inside itself"));
}

TEST_F(ForgedRowTest, ATimeToLivePastTheLimitIsAnError) {
  Must(SetTimeToLive(session(), path, INT64_MAX));
  EXPECT_THAT(WriteItem(session(), At("t/b"), {}), FailsWith(Code::kStorage, "damaged"));
}

TEST_F(ForgedRowTest, AnMtimeAtTheEndOfTimeIsAnErrorAndSpoilsNoOtherStamp) {
  EncodeRecord({.mtime = INT64_MAX}, "", item_row);
  Forge(item_key, item_row);
  EXPECT_THAT(WriteItem(session(), At("t/a"), {}), FailsWith(Code::kStorage, "mtime"));
  EXPECT_LT(Must(WriteItem(session(), At("t/b"), {})), clock.Now() + kNanosPerSecond);
}

TEST(ForgedBackupTest, AStampAtTheEndOfTimeIsRefusedBeforeTheTargetIsOpened) {
  std::string header, backup;
  AppendVarint(header, kFormat);
  AppendLittle<Nanos>(header, INT64_MAX);
  FrameWriter().Append(backup, FrameKind::kHeader, header);
  const auto source = [&](std::span<char> buffer) -> Result<std::size_t> {
    const std::size_t size = backup.copy(buffer.data(), buffer.size());
    backup.erase(0, size);
    return size;
  };
  const auto open = []() -> Result<std::unique_ptr<engine::Engine>> {
    return Fail(Code::kStorage);
  };
  EXPECT_THAT(Restore(source, open), FailsWith(Code::kInvalidArgument, "time"));
}

}  // namespace
}  // namespace sheaf::store
