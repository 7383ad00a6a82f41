// The bytes of docs/internals/storage-format.md. Stored data depends on every one of them.

#include <rapidcheck.h>

#include "store/keys/keys.h"
#include "tests/store/fixture.h"

namespace sheaf::store {
namespace {

using namespace std::literals;

TEST(KeyTest, SlicesAreTheTopBitsOfXxh3) {
  const std::pair<std::string_view, int> vectors[] = {
      {"", 11}, {"a", 57}, {"ann", 18}, {"N14228", 1}, {"2024-01-31T10:00:00Z", 9}, {"é", 61}};
  for (const auto& [group, slice] : vectors) EXPECT_EQ(SliceOf(group), slice) << group;
}

TEST(KeyTest, NamesSortByGroupAndThenBySortingKeyAndComeBack) {
  const auto names = rc::gen::nonEmpty(rc::gen::container<std::string>(
      rc::gen::element('a', 'b', '.', '-', '/', '\x01', '\x02', '\xC3')));
  EXPECT_TRUE(rc::check([&] {
    const std::string a = *rc::gen::scale(0.05, names);
    const std::string b = *rc::gen::scale(0.05, names);
    std::string key_a, key_b, buffer;
    AppendOrderKey(key_a, a);
    AppendOrderKey(key_b, b);
    const auto order = [](std::string_view name) {
      return std::pair(std::string(SplitName(name).sharding_key) + '.', name);
    };
    RC_ASSERT((key_a < key_b) == (order(a) < order(b)));
    RC_ASSERT(std::string(NameOfOrderKey(key_a, buffer)) == a);
  }));
}

TEST_F(StoreTest, APlainItemIsOneRowOfKnownBytes) {
  PutNumber(session(), "t/ann.cart", 258);
  const auto snapshot = Must(session().engine().Snapshot());
  const auto cursor = snapshot->Scan({"\2", "\xFF"}, engine::Direction::kForward);
  ASSERT_TRUE(cursor->valid());
  // The first directory of the first container.
  EXPECT_EQ(cursor->key(), "\2\0\0\1\0\0\0\0\1"s + SliceOf("ann") + "ann.\2cart");
  EXPECT_EQ(cursor->value().substr(0, 2), "\1\0"sv);
  // After the mtime: no age, one attribute, two-byte offsets, its end, its name, its tag, 258.
  EXPECT_EQ(cursor->value().substr(10), "\0\1\0\2\5\0\1v\1\2\1"sv);
  cursor->Next();
  EXPECT_FALSE(cursor->valid());
}

}  // namespace
}  // namespace sheaf::store
