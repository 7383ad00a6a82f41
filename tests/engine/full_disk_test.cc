// Orders of events on a full disk that tests/api/recovery/test_disk_faults.py meets only by
// chance.

#include <rocksdb/env.h>
#include <rocksdb/file_system.h>

#include <thread>

#include "tests/engine/fixture.h"

namespace sheaf::engine::rocks {
namespace {

// While `is_full`, a table file can be created but takes no bytes.
class CrampedFiles final : public rocksdb::FileSystemWrapper {
 public:
  CrampedFiles() : FileSystemWrapper(rocksdb::FileSystem::Default()) {}

  const char* Name() const override { return "CrampedFiles"; }

  rocksdb::IOStatus NewWritableFile(const std::string& name, const rocksdb::FileOptions& options,
                                    std::unique_ptr<rocksdb::FSWritableFile>* file,
                                    rocksdb::IODebugContext* debug) override {
    rocksdb::IOStatus status = target()->NewWritableFile(name, options, file, debug);
    if (status.ok() && name.ends_with(".sst")) {
      *file = std::make_unique<TableFile>(std::move(*file), is_full);
    }
    return status;
  }

  std::atomic<bool> is_full = false;

 private:
  class TableFile final : public rocksdb::FSWritableFileOwnerWrapper {
   public:
    TableFile(std::unique_ptr<rocksdb::FSWritableFile> file, const std::atomic<bool>& is_full)
        : FSWritableFileOwnerWrapper(std::move(file)), is_full_(is_full) {}

    using FSWritableFileOwnerWrapper::Append;
    rocksdb::IOStatus Append(const rocksdb::Slice& bytes, const rocksdb::IOOptions& options,
                             rocksdb::IODebugContext* debug) override {
      return is_full_ ? rocksdb::IOStatus::NoSpace() : target()->Append(bytes, options, debug);
    }

   private:
    const std::atomic<bool>& is_full_;
  };
};

class FullDiskTest : public EngineTest {
 protected:
  FullDiskTest() {
    options.env = env.get();
    Reopen();
  }
  ~FullDiskTest() override { Close(); }

  void AwaitRefusal(bool refuses) {
    while (engine->MeasureUsage().value_or(Usage{}).refuses_writes != refuses) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }

  const std::shared_ptr<CrampedFiles> files = std::make_shared<CrampedFiles>();
  const std::unique_ptr<rocksdb::Env> env = rocksdb::NewCompositeEnv(files);
};

TEST_F(FullDiskTest, AFailedCompactionGivesBackTheRoomThatAFlushWaitsFor) {
  const KeyRange old_rows = KeyRange::Prefixed(Key("a."));
  Put(*session, "a.", "old");
  // The second one is certain to write a file, which no later failure may take away.
  for (int round = 0; round < 2; ++round) Must(engine->Reclaim(old_rows));

  files->is_full = true;
  const std::string whole_buffer(limits::kMiB * 3 / 4, 'x');
  Put(*session, "y.", whole_buffer);
  Put(*session, "z.", "starts the flush");
  AwaitRefusal(true);
  const auto before = TableFiles();
  EXPECT_THAT(engine->Reclaim(old_rows), FailsWith(Code::kStorage, "No space"));
  EXPECT_EQ(TableFiles(), before);

  files->is_full = false;
  AwaitRefusal(false);
  Must(engine->Reclaim(old_rows));
  Reopen();
  EXPECT_EQ(Read(*session, "a."), "old");
  EXPECT_EQ(Read(*session, "y."), whole_buffer);
}

}  // namespace
}  // namespace sheaf::engine::rocks
