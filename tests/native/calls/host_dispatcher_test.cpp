#include "host_dispatcher.hpp"

#include <gtest/gtest.h>

namespace sluice {
namespace {

using namespace std::chrono_literals;

class Task final : public Caller {
 public:
  Task() : Caller(patience()) {}

  [[nodiscard]] bool has_scored() const override { return false; }
  [[nodiscard]] bool has_query_scored() const override { return false; }
  void note_success() override {}
  void ask_for_requests(std::size_t /*requests*/) override {}

 private:
  static Timeouts patience() {
    Timeouts all;
    all.request_timeout = 15s;
    all.startup_timeout = 30s;
    all.retry_deadline = 5min;
    return all;
  }
};

class ManyHosts : public ::testing::Test {
 protected:
  // Each has a host of its own.
  void add_rows(std::size_t rows) {
    for (std::size_t row = 0; row < rows; ++row) {
      auto call = std::make_unique<Call>(CallSpec{.caller = task, .first_row = row, .rows = 1});
      call->request.target.origin = "http://h" + std::to_string(row);
      call->request.target.trust = Trust::kNamed;
      hosts.add(std::move(call), now);
    }
  }

  // Gives the most that were open at once.
  std::size_t answer_lookups(Duration time, const std::vector<std::string>& ips) {
    std::size_t most = 0;
    for (auto open = hosts.take_lookups(); !open.empty(); open = hosts.take_lookups()) {
      most = std::max(most, open.size());
      hosts.resume(now += time);
      for (const HostDispatcher::Lookup& lookup : open) {
        hosts.on_resolved(lookup.number, ips, "no such name", now);
      }
    }
    return most;
  }

  TimePoint now{1000h};
  std::shared_ptr<Task> task = std::make_shared<Task>();
  HostDispatcher hosts{8, 1h, 1};
};

TEST_F(ManyHosts, TakeTurnsToBeLookedUpAndLoseNoTimeByIt) {
  add_rows(200);
  EXPECT_LT(answer_lookups(10s, {"11.0.0.1"}), 32);
  EXPECT_TRUE(hosts.settled().empty());
  hosts.fix_concurrency(200);
  while (hosts.next(now)) {
  }
  EXPECT_EQ(hosts.slots(), 200);
}

TEST_F(ManyHosts, AllEndIfNoLookupDoes) {
  add_rows(50);
  for (int turn = 0; turn < 100 && hosts.next_wake() != kNever; ++turn) {
    hosts.resume(now = hosts.next_wake());
  }
  EXPECT_EQ(hosts.settled().size(), 50);
}

TEST_F(ManyHosts, AreLookedUpAgainAfterOneSlowFailure) {
  add_rows(1);
  answer_lookups(10s, {});
  EXPECT_TRUE(hosts.settled().empty());
  hosts.resume(now = hosts.next_wake());
  answer_lookups(10s, {});
  EXPECT_EQ(hosts.settled().size(), 1);
}

TEST_F(ManyHosts, GetOnlyAwaitedRowsInOrderAndWithinTheTotalWhileMemoryIsShort) {
  add_rows(20);
  answer_lookups(1ms, {"11.0.0.1"});
  task->awaited_end = 9;
  for (std::size_t row = 0; row < 8; ++row) {
    const CallPtr call = hosts.next_awaited(false, now);
    ASSERT_NE(call, nullptr);
    EXPECT_EQ(call->spec.first_row, row);
  }
  EXPECT_EQ(hosts.next_awaited(false, now), nullptr);
  EXPECT_NE(hosts.next_awaited(true, now), nullptr);
  EXPECT_EQ(hosts.next_awaited(true, now), nullptr);
  task->awaited_end = 20;
  hosts.withdraw(*task, now);
  EXPECT_EQ(hosts.next_awaited(true, now), nullptr);
}

}  // namespace
}  // namespace sluice
