#include "backoff.hpp"

#include <gtest/gtest.h>

namespace sluice {
namespace {

using namespace std::chrono_literals;

TEST(Backoff, DoublesWithJitterUpToItsCap) {
  for (unsigned failures = 1; failures < 100; ++failures) {
    Random random(failures);
    const Duration full = failures < 6 ? 100ms * (1 << (failures - 1)) : 2000ms;
    const Duration wait = backoff(failures, 100ms, 2s, random);
    EXPECT_TRUE(full / 2 <= wait && wait <= full) << failures;
  }
}

TEST(RetryBudget, RefillsWithTimeAndWithSuccesses) {
  RetryBudget budget;
  const auto spend_all = [&](TimePoint now) {
    int spent = 0;
    for (; budget.spend(now); ++spent) {
    }
    return spent;
  };
  EXPECT_EQ(spend_all(TimePoint(1h)), 100);
  EXPECT_EQ(spend_all(TimePoint(1h + 2s)), 20);
  for (int i = 0; i < 10; ++i) {
    budget.earn(false);
  }
  EXPECT_EQ(spend_all(TimePoint(1h + 2s)), 5);
  budget.earn(true);
  budget.earn(true);
  EXPECT_EQ(spend_all(TimePoint(1h + 2s)), 3);
}

}  // namespace
}  // namespace sluice
