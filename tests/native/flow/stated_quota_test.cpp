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

TEST(StatedQuota, SpreadsWhatIsLeftOverTheTimeThatIsLeft) {
  const TimePoint now{1h};
  StatedQuota quota;
  quota.update({.remaining = 10, .reset = 30s, .limit = 100}, 0, now, now);
  quota.spend(1, now);
  EXPECT_NEAR(to_seconds(quota.ready_at() - now), 3, 0.01);
}

TEST(StatedQuota, IsForgottenWhenALaterAnswerStatesNone) {
  const TimePoint now{1h};
  StatedQuota quota;
  quota.spend(1, now);
  quota.update({.remaining = 0, .reset = 25s}, 1, now, now);
  EXPECT_TRUE(quota.explains_refusal(0.5, now, now));
  quota.spend(1, now + 25s);
  EXPECT_GT(quota.ready_at(), now + 40s);
  quota.on_answer(now + 25s);
  EXPECT_EQ(quota.ready_at(), kLongAgo);
}

}  // namespace
}  // namespace sluice
