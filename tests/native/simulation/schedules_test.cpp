// Seeded fleets, options, faults and consumers. SLUICE_SEED=N runs one schedule, and SLUICE_SEEDS=N more of them.

#include <array>
#include <iostream>
#include <ranges>

#include "checks.hpp"
#include "format.hpp"

namespace sluice::testing {
namespace {

// How often what no evidence could prevent has happened.
struct Tally {
  std::size_t rows = 0;
  std::size_t refused_alone = 0;
  std::size_t blamed_at_the_end = 0;
  std::size_t waits_for_deadline = 0;
};

class Schedule {
 public:
  Schedule(std::uint32_t seed, Tally& tally) : tally_(tally), world_(seed), executor_(world_.add_executor()) {
    for (std::size_t n = between(1, 3); n > 0; --n) {
      add_server();
    }
    config_ = keeping(fixed(world_, pick({0, 1, 7, 32}), pick({0, 1, 3, 8})));
    config_.prefetch = pick({0, 0, 1, 4});
    config_.ordered = !chance(0.25);
    config_.max_batch_bytes = pick({40, 1'000'000, 1'000'000});
    config_.max_memory = pick({kLittleMemory, 1'000'000});
    config_.request_timeout_ms = 1000;
    config_.retry_deadline_ms = is_hopeless_ ? 3'000 : 300'000;
    config_.max_requests_per_second = pick({0, 0, 0, 50});
    config_.leased = chance(0.15);
    config_.query = 1;
    if (is_text_) {
      config_ = with_text_and_metadata(config_);
    }
    if (chance(0.25)) {
      use_rotating_key();
    }
    for (std::size_t n = pick({0, 0, 1, 4}); n > 0; --n) {
      world_.bad_rows.insert(between(1, 3 * kRows));
    }
  }

  void run() {
    if (!is_cold_) {
      Task first{.end = 1};
      start(first);
      ASSERT_TRUE(world_.run_until_done());
      check(first);
    }
    for (Server& server : world_.servers) {
      add_faults(server);
    }
    std::vector<Task> tasks(between(1, 3));
    for (std::size_t i = 0; i < tasks.size(); ++i) {
      plan(tasks[i], i * kRows);
    }
    ASSERT_TRUE(world_.run_until_done());
    has_no_good_row_ = is_cold_ && std::ranges::none_of(tasks, [&](const Task& task) { return has_good_row(task); });
    if (!has_no_good_row_ && !has_row_like_an_outage(tasks)) {
      EXPECT_LT(world_.elapsed(), 300s) << "It has waited for retryDeadline.";
    }
    tally_.waits_for_deadline += world_.elapsed() >= 300s ? 1 : 0;
    EXPECT_EQ(world_.replays, 0);
    std::ranges::for_each(tasks, [&](Task& task) { check(task); });
    EXPECT_TRUE(holds_nothing(executor_));
    EXPECT_LE(executor_.most_in_flight, config_.concurrency != 0 ? config_.concurrency : kUnlimited);
    // Each stream may have one batch beyond the limit.
    EXPECT_LE(executor_.most_bytes, config_.max_memory + (tasks.size() * 2000));
    check_rate();
  }

 private:
  static constexpr std::size_t kRows = 48;
  static constexpr std::uint32_t kLittleMemory = 8'000;
  static constexpr std::size_t kEnvelopeBytes = 20;
  static constexpr Lease::Share kShare{3, 80};

  struct Task {
    Partition* partition = nullptr;
    std::size_t first = 0;
    std::size_t end = 0;
    bool is_killed = false;
  };

  std::size_t between(std::size_t least, std::size_t most) {
    return std::uniform_int_distribution(least, most)(world_.random);
  }
  std::uint32_t pick(std::initializer_list<std::uint32_t> choices) {
    return choices.begin()[between(0, choices.size() - 1)];
  }
  unsigned any_answer() { return kAnyAnswer[between(0, kAnyAnswer.size() - 1)]; }
  bool chance(double share) { return std::bernoulli_distribution(share)(world_.random); }
  Duration millis(std::size_t least, std::size_t most) { return std::chrono::milliseconds(between(least, most)); }

  void add_server() {
    world_.add_server({.workers = between(1, 4),
                       .request_time = millis(1, 40),
                       .jitter = 0.9,
                       .admits = chance(0.15) ? between(1, 4) : kUnlimited,
                       .largest_body = chance(0.2) ? between(4, 64) + (is_text_ ? kEnvelopeBytes : 0) : kUnlimited,
                       .too_large_status = any_answer(),
                       .bad_row_status = any_answer()});
  }

  void use_rotating_key() {
    config_.credentials = std::make_unique<wire::CredentialsT>(world_.credentials());
    for (std::size_t n = between(1, 3); n > 0; --n) {
      world_.after(millis(0, 1000), nullptr, [this] { ++world_.key; });
    }
  }

  void add_faults(Server& server) {
    using Kind = Fault::Kind;
    constexpr std::array kKinds{Kind::kRefuse, Kind::kDropPackets, Kind::kHang,   Kind::kReset,
                                Kind::kStatus, Kind::kStatus,      Kind::kStatus, Kind::kStaleConnection};
    Duration from = world_.elapsed() + (is_cold_ ? 0ms : millis(0, 200));
    for (std::size_t n = between(0, 3); n > 0; --n) {
      Fault fault{kKinds[between(0, kKinds.size() - 1)], from, from + millis(1, 2500), any_answer()};
      fault.share = chance(0.4) ? 0.3 : 1;
      fault.headers = chance(0.2) ? "Retry-After:1\n" : "";
      from = fault.until + millis(0, 300);
      server.faults.push_back(fault);
    }
    if (is_hopeless_) {
      server.faults.push_back({kKinds[between(0, kKinds.size() - 1)], from, 1000h, any_answer()});
    }
  }

  void start(Task& task) {
    task.partition = &executor_.start(config_, task.first, task.end, chance(0.3) ? millis(1, 100) : Duration{});
    if (config_.leased && !std::exchange(has_lease_, true)) {
      executor_.lease(*task.partition, kShare, millis(0, 5000));
    }
  }

  void plan(Task& task, std::size_t first) {
    task = {.first = first, .end = first + between(1, kRows), .is_killed = chance(0.15)};
    start(task);
    for (std::size_t n = pick({0, 0, 3}); n > 0; --n) {
      task.partition->nulls.insert(between(task.first, task.end));
    }
    if (task.is_killed) {
      world_.after(millis(0, 500), &executor_, [partition = task.partition] { partition->close(); });
    }
  }

  [[nodiscard]] bool is_bad(const Partition& partition, std::size_t row) const {
    return partition.nulls.contains(row) || world_.bad_rows.contains(row);
  }

  [[nodiscard]] bool has_good_row(const Task& task) const {
    return !task.is_killed && !std::ranges::all_of(std::views::iota(task.first, task.end),
                                                   [&](std::size_t row) { return is_bad(*task.partition, row); });
  }

  [[nodiscard]] bool has_row_like_an_outage(const std::vector<Task>& tasks) const {
    return std::ranges::any_of(world_.servers, speaks_for_outage, &Server::bad_row_status) &&
           std::ranges::any_of(tasks, [&](const Task& task) {
             return world_.bad_rows.lower_bound(task.first) != world_.bad_rows.lower_bound(task.end);
           });
  }

  // Whether a row of the task had not been tried when that one got its error, or has passed since its last attempt.
  [[nodiscard]] bool had_rows_left(const Task& task, const RowHistory& blamed) {
    return std::ranges::any_of(std::views::iota(task.first, task.end), [&](std::size_t row) {
      const RowHistory& other = world_.history[row];
      return !task.partition->nulls.contains(row) &&
             other.first_sent_at > (other.is_answered ? blamed.last_sent_at : blamed.taken_at);
    });
  }

  // A 4xx for one row is believed, unless the requests beside it show an outage.
  [[nodiscard]] static bool was_refused_alone(const RowHistory& row) {
    const Fault* last = row.faults.empty() ? nullptr : row.faults.back();
    return last != nullptr && last->kind == Fault::Kind::kStatus && is_plain_refusal(last->status) &&
           (last->share < 1 || last->struck == 1 || row.faults.front() != last);
  }

  [[nodiscard]] std::string describe(const RowHistory& row) const {
    std::string text = formatted("Memory {}, batches of {}, {} servers, cold {}, hopeless {}. Sent for {:.2f} s, into:",
                                 config_.max_memory, config_.batch_size, world_.servers.size(), is_cold_, is_hopeless_,
                                 to_seconds(row.last_sent_at - row.first_sent_at));
    for (const Fault* fault : row.faults) {
      text += formatted(" {}/{}/{}", static_cast<int>(fault->kind), fault->status, fault->share);
    }
    return text;
  }

  void check_good_row_with_error(const Task& task, const Partition::Outcome& outcome) {
    const RowHistory& row = world_.history[outcome.row];
    if (was_refused_alone(row)) {
      ++tally_.refused_alone;
      return;
    }
    ++tally_.blamed_at_the_end;
    // In an outage without end, no row can tell that has no memory, nor can any for a model that has never scored.
    const bool is_blind = is_hopeless_ && (is_cold_ || config_.max_memory == kLittleMemory);
    EXPECT_TRUE(is_blind || !had_rows_left(task, row))
        << "The good row " << outcome.row << " was blamed. " << describe(row);
  }

  void check(const Task& task) {
    Partition& partition = *task.partition;
    // Rows that are evidence about a failure are read beyond it.
    const bool has_failed = std::ranges::any_of(world_.servers, [](const Server& server) {
      return server.oversized + server.refusals > 0 || std::ranges::any_of(server.faults, &Fault::struck);
    });
    if (config_.prefetch != 0 && !has_failed && world_.bad_rows.empty()) {
      EXPECT_LE(partition.most_open_batches, config_.prefetch);
    }
    if (!config_.ordered) {
      std::ranges::sort(partition.outcomes, {}, &Partition::Outcome::row);
    }
    tally_.rows += partition.outcomes.size();
    for (Partition::Outcome& outcome : partition.outcomes) {
      if (!outcome.error.empty() && !is_bad(partition, outcome.row)) {
        check_good_row_with_error(task, outcome);
        outcome = {outcome.row, score_of(static_cast<float>(outcome.row))};
      }
      EXPECT_TRUE(!outcome.error.empty() || outcome.score == score_of(static_cast<float>(outcome.row)));
    }
    const bool may_fail = has_no_good_row_ || world_.elapsed() >= 300s;
    if (!task.is_killed && !is_hopeless_ && !(partition.failure && may_fail)) {
      EXPECT_TRUE(accounts_for_rows(world_, partition, task.first, task.end));
    }
  }

  // Every request counts, resends too.
  void check_rate() {
    std::vector<TimePoint> arrivals;
    for (const Server& server : world_.servers) {
      arrivals.insert(arrivals.end(), server.arrivals.begin(), server.arrivals.end());
    }
    std::ranges::sort(arrivals);
    const double rate = config_.max_requests_per_second > 0 ? config_.max_requests_per_second
                        : config_.leased                    ? kShare.per_second
                                                            : 0;
    for (std::size_t i = 10; rate > 0 && i < arrivals.size(); ++i) {
      ASSERT_GE(to_seconds(arrivals[i] - arrivals[i - 10]) * rate, 9);
    }
    EXPECT_LE(executor_.most_in_flight, config_.leased ? kShare.slots : kUnlimited);
  }

  Tally& tally_;
  World world_;
  Executor& executor_;
  // Every server ends in an outage that lasts.
  bool is_hopeless_ = chance(0.1);
  bool is_cold_ = chance(0.3);
  bool is_text_ = chance(0.3);
  bool has_lease_ = false;
  bool has_no_good_row_ = false;
  wire::StreamConfigT config_;
};

TEST(Schedules, AccountForEveryRowWithinTheLimitsAndEnd) {
  const std::uint32_t only = from_environment("SLUICE_SEED", 0);
  const std::uint32_t last = only != 0 ? only : from_environment("SLUICE_SEEDS", 2000);
  Tally tally;
  for (std::uint32_t seed = std::max(only, 1U); seed <= last && !HasFailure(); ++seed) {
    SCOPED_TRACE("SLUICE_SEED=" + std::to_string(seed));
    Schedule(seed, tally).run();
  }
  if (from_environment("SLUICE_FIGURES", 0) != 0) {
    std::cout << tally.rows << " rows; good ones with an error: " << tally.refused_alone << " refused alone, "
              << tally.blamed_at_the_end << " with no row left to tell; " << tally.waits_for_deadline
              << " schedules waited for retryDeadline\n";
  }
}

// In these, a row fails by chance, and its retry is the first to time out in an outage that lasts.
TEST(Schedules, BlameNoRowForTheStartOfAnOutage) {
  Tally tally;
  for (const std::uint32_t seed : {2'793U, 47'443U, 47'505U}) {
    SCOPED_TRACE("SLUICE_SEED=" + std::to_string(seed));
    Schedule(seed, tally).run();
  }
}

// In these, a 429 for a bad or oversized row looks like a quota, or a low rate meets a dead endpoint.
TEST(Schedules, EndWhereRefusalsLookLikeALowQuota) {
  Tally tally;
  for (const std::uint32_t seed : {2'159U, 24'190U, 41'167U, 41'469U, 212'287U}) {
    SCOPED_TRACE("SLUICE_SEED=" + std::to_string(seed));
    Schedule(seed, tally).run();
  }
}

}  // namespace
}  // namespace sluice::testing
