#include "spare_buffers.hpp"

#include <gtest/gtest.h>

#include <cstring>
#include <random>
#include <utility>
#include <vector>

namespace sluice {
namespace {

constexpr std::size_t kKiB = 1024;

class Spares : public ::testing::Test {
 protected:
  void SetUp() override { buffers.keep_at_most(1024 * kKiB); }
  void TearDown() override { buffers.keep_at_most(0); }

  SpareBuffers buffers;
};

TEST_F(Spares, ALargeBlockServesTheNextOfAboutItsSize) {
  void* const first = buffers.allocate(100 * kKiB);
  buffers.release(first);
  EXPECT_EQ(buffers.kept(), 112 * kKiB);
  EXPECT_EQ(buffers.allocate(110 * kKiB), first);
  EXPECT_EQ(buffers.kept(), 0);
  buffers.release(first);
}

TEST_F(Spares, ASmallBlockIsNotKept) {
  buffers.release(buffers.allocate(kKiB));
  buffers.release(nullptr);
  EXPECT_EQ(buffers.kept(), 0);
}

TEST_F(Spares, TheSizeUsedLongestAgoMakesRoom) {
  for (const std::size_t size : {512, 128, 256, 320}) {
    buffers.release(buffers.allocate(size * kKiB));
  }
  EXPECT_EQ(buffers.kept(), (128 + 256 + 320) * kKiB);
  buffers.keep_at_most(400 * kKiB);
  EXPECT_EQ(buffers.kept(), 320 * kKiB);
}

TEST_F(Spares, BlocksAreWholeAndApart) {
  std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed)
  std::vector<std::pair<char*, std::size_t>> held(8);
  for (int round = 0; round < 1000; ++round) {
    const std::size_t place = random() % held.size();
    auto& [block, size] = held[place];
    ASSERT_TRUE(block == nullptr || (std::cmp_equal(+block[0], place) && std::cmp_equal(+block[size - 1], place)));
    buffers.release(block);
    size = 1 + (random() % ((round % 50 == 0 ? 3000 : 300) * kKiB));
    block = static_cast<char*>(buffers.allocate(size));
    std::memset(block, static_cast<int>(place), size);
    ASSERT_LE(buffers.kept(), 1024 * kKiB);
  }
  for (const auto& [block, size] : held) {
    buffers.release(block);
  }
}

}  // namespace
}  // namespace sluice
