#include "rate_meter.hpp"

#include <gtest/gtest.h>

namespace sluice {
namespace {

using namespace std::chrono_literals;

constexpr TimePoint kNow{1h};

TEST(RateMeter, ATinyRateWaitsLongAndDoesNotOverflow) {
  RateMeter meter;
  meter.spend(1, 1e-15, TimePoint(1h));
  EXPECT_GT(meter.ready_at(), TimePoint(100'000h));
}

double wait_of(const RateMeter& meter) { return to_seconds(meter.ready_at() - (kNow - RateMeter::kSlack)); }

TEST(RateMeter, SpendsARefundOnWhatIsOwedAndThenOnLaterRequests) {
  RateMeter meter;
  meter.spend(100, 10, kNow);
  EXPECT_NEAR(wait_of(meter), 10, 1e-6);
  meter.spend(-120, 10, kNow);
  EXPECT_NEAR(wait_of(meter), 0, 1e-6);
  meter.spend(50, 10, kNow);
  EXPECT_NEAR(wait_of(meter), 3, 1e-6);
}

TEST(RateMeter, KeepsFiveSecondsOfRefundsAtMost) {
  RateMeter meter;
  meter.spend(-1000, 10, kNow);
  meter.spend(60, 10, kNow);
  EXPECT_NEAR(wait_of(meter), 1, 1e-6);
}

TEST(RateMeter, HasADebtPaidAtTheNewRate) {
  RateMeter meter;
  meter.spend(100, 10, kNow + RateMeter::kSlack);
  meter.change_rate(10, 50, kNow);
  EXPECT_EQ(meter.ready_at(), kNow + 2s);
}

}  // namespace
}  // namespace sluice
