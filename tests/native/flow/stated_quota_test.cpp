#include "stated_quota.hpp"

#include <gtest/gtest.h>

namespace sluice {
namespace {

using namespace std::chrono_literals;

TEST(StatedQuota, HoldsARequestThatIsLargerThanAllOfItForOneWindow) {
  const TimePoint now{1h};
  StatedQuota quota;
  quota.update({.remaining = 0, .reset = 1s, .limit = 1e-12}, 0, now, now);
  quota.spend(5000, now);
  EXPECT_GT(quota.ready_at(), now);
  EXPECT_LT(quota.ready_at(), now + 2s);
}

}  // namespace
}  // namespace sluice
