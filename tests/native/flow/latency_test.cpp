#include <vector>

#include "latency_control.hpp"
#include "samples.hpp"

namespace sluice::testing {
namespace {

TEST(Rounds, ReadsTheRequestsThatLeftTogetherAndWritesOffOneThatHangs) {
  Rounds rounds;
  const auto answer = [&](const Sent& sent, Duration at) {
    rounds.on_end(sent);
    return rounds.on_answer(sent, true, kStart + at);
  };
  rounds.on_send(request(1, {}, 1));
  rounds.on_send(request(2, {}, 3));
  EXPECT_FALSE(answer(request(1), 1s));
  rounds.on_send(request(3, 3s));
  const Reading first = answer(request(3, 3s), 4s).value();
  EXPECT_NEAR(first.latency, 2, 1e-9);
  EXPECT_EQ(first.load, 2);
  EXPECT_EQ(rounds.stragglers(), 0);
  rounds.on_send(request(4, 4s));
  EXPECT_TRUE(answer(request(4, 4s), 5s));
  EXPECT_EQ(rounds.stragglers(), 1);
  rounds.on_end(request(2));
  EXPECT_EQ(rounds.stragglers(), 0);
}

TEST(Window, StepsByThreeAndThenSixOrByMoreForOneExecutorOnASlowService) {
  Window shared(4096);
  shared.on_answer(request(1), 1, kTimeout);
  EXPECT_EQ(shared.size(), 3);
  for (const std::size_t position : {1, 2, 3}) {
    shared.on_answer(request(1 + position, 1s, position), 1, kTimeout);
  }
  EXPECT_EQ(shared.size(), 18);
  Window alone(4096);
  alone.set_alone(true);
  alone.on_answer(request(1), 1, kTimeout);
  EXPECT_EQ(alone.size(), 24);
}

TEST(Window, IsTwiceWhatIsServed) {
  Window window(4096);
  window.on_reading({1, 1, 1}, 0, kTimeout);
  window.on_reading({1, 40, 40}, 0, kTimeout);
  EXPECT_EQ(window.size(), 80);
  window.on_reading({2.5, 80, 80}, 0, kTimeout);
  EXPECT_NEAR(window.size(), 64, 0.1);
}

TEST(Window, MeasuresItsBaseAgainWhenTheServerBecomesSlower) {
  Window window(4096);
  window.on_reading({1, 1, 1}, 0, kTimeout);
  window.on_reading({1, 40, 40}, 0, kTimeout);
  window.on_reading({8, 80, 80}, 0, kTimeout);
  EXPECT_NEAR(window.size(), 10, 0.1);
  window.on_reading({4, 10, 10}, 0, kTimeout);
  EXPECT_EQ(window.size(), 20);
}

TEST(Window, FallsBelowOneAfterATimeoutOnlyAmongOthers) {
  for (const bool is_alone : {false, true}) {
    Window window(4096);
    window.set_alone(is_alone);
    window.on_timeout(request(1));
    EXPECT_EQ(window.size(), is_alone ? 1 : 0.5);
  }
}

Sent full_batch(const BatchSize& size) { return {.rows = size.rows(), .tuned_rows = size.rows(), .is_batch = true}; }

std::vector<std::size_t> sizes_for(double request_time, double row_time) {
  BatchSize size;
  size.set_alone(true);
  std::vector<std::size_t> sizes;
  while (size.is_growing()) {
    sizes.push_back(size.rows());
    const double latency = request_time + (static_cast<double>(size.rows()) * row_time);
    size.on_answer(full_batch(size), latency, kTimeout, BatchSize::Limit::kNone);
  }
  return sizes;
}

TEST(BatchSize, GrowsWhileThatMakesARowCheaper) {
  EXPECT_EQ(sizes_for(0.02, 0), (std::vector<std::size_t>{1, 24, 576, 3000}));
  EXPECT_EQ(sizes_for(0, 0.5), (std::vector<std::size_t>{1, 2}));
  EXPECT_LT(10 + (0.1 * static_cast<double>(sizes_for(10, 0.1).back())), kTimeout / 2);
}

TEST(BatchSize, HalvesAfterATimeoutAndWaitsBeforeItGrowsAgain) {
  BatchSize size;
  size.on_answer(full_batch(size), 0.02, kTimeout, BatchSize::Limit::kNone);
  size.on_timeout(full_batch(size));
  for (int answers = 0; answers < 16; ++answers) {
    EXPECT_EQ(size.rows(), 12);
    size.on_answer(full_batch(size), 0.02, kTimeout, BatchSize::Limit::kNone);
  }
  EXPECT_EQ(size.rows(), 24);
}

TEST(BatchSize, TakesOverALargerOneFromOtherExecutorsUntilItIsCut) {
  BatchSize size;
  size.follow_others(100);
  size.follow_others(50);
  EXPECT_EQ(size.rows(), 100);
  size.on_timeout(full_batch(size));
  size.follow_others(100);
  EXPECT_EQ(size.rows(), 50);
}

TEST(BatchSize, TakesOverNoMoreThanItsOwnLatencyLeavesTimeFor) {
  BatchSize slow;
  slow.on_answer(full_batch(slow), 3, kTimeout, BatchSize::Limit::kNone);
  slow.follow_others(100);
  EXPECT_EQ(slow.rows(), 10);
  BatchSize unanswered;
  unanswered.on_timeout(full_batch(unanswered));
  unanswered.follow_others(100);
  EXPECT_EQ(unanswered.rows(), 1);
}

TEST(LatencyControl, SendsOneMoreWhenAllInFlightAreOverdue) {
  LatencyControl control(1);
  Sent first = request(1);
  control.on_send(first);
  EXPECT_EQ(control.ready_at(1), kNever);
  control.on_end(first);
  control.on_answer(first, {.at = kStart + 1s, .request_timeout = 60s}, BatchSize::Limit::kNone);
  Sent second = request(2, 1s);
  control.on_send(second);
  EXPECT_EQ(control.ready_at(1), kStart + 7s);
  Sent third = request(3, 7s, 2);
  control.on_send(third);
  EXPECT_EQ(control.ready_at(2), kStart + 19s);
}

}  // namespace
}  // namespace sluice::testing
