// Seeded fleets, options, faults and consumers. SLUICE_SEED=N runs one schedule, and SLUICE_SEEDS=N more of them.

#include <array>
#include <cstdlib>

#include "checks.hpp"

namespace sluice::testing {
namespace {

std::uint32_t from_environment(const char* name, std::uint32_t otherwise) {
  const char* text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): there is one thread
  return text != nullptr ? std::stoul(text) : otherwise;
}

class Schedule {
 public:
  explicit Schedule(std::uint32_t seed) : world_(seed), executor_(world_.add_executor()) {
    for (std::size_t n = between(1, 3); n > 0; --n) {
      add_server();
    }
    config_ = keeping(fixed(world_, pick({0, 1, 7, 32}), pick({0, 1, 3, 8})));
    config_.prefetch = pick({0, 0, 1, 4});
    config_.ordered = !chance(0.25);
    config_.max_batch_bytes = pick({40, 1'000'000, 1'000'000});
    config_.max_memory = pick({8'000, 1'000'000});
    config_.request_timeout_ms = 1000;
    config_.retry_deadline_ms = config_.startup_timeout_ms = is_hopeless_ ? 3'000 : 120'000;
    config_.max_requests_per_second = pick({0, 0, 0, 50});
    config_.leased = chance(0.15);
    if (is_text_) {
      use_text_and_metadata();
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
    std::ranges::for_each(tasks, [&](Task& task) { check(task); });
    EXPECT_TRUE(holds_nothing(executor_));
    EXPECT_LE(executor_.most_in_flight, config_.concurrency != 0 ? config_.concurrency : kUnlimited);
    // Each stream may have one batch beyond the limit.
    EXPECT_LE(executor_.most_bytes, config_.max_memory + (tasks.size() * 2000));
    check_rate();
  }

 private:
  static constexpr std::size_t kRows = 48;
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
  bool chance(double share) { return std::bernoulli_distribution(share)(world_.random); }
  Duration millis(std::size_t least, std::size_t most) { return std::chrono::milliseconds(between(least, most)); }

  void add_server() {
    world_.add_server({.workers = between(1, 4),
                       .request_time = millis(1, 40),
                       .jitter = 0.9,
                       .admits = chance(0.15) ? between(1, 4) : kUnlimited,
                       .largest_body = chance(0.2) ? between(4, 64) + (is_text_ ? kEnvelopeBytes : 0) : kUnlimited,
                       .bad_row_status = pick({400, 422, 500})});
  }

  void use_text_and_metadata() {
    config_.protocol->name = "tensorflow";
    config_.inputs.front()->type = Type::Text;
    for (const auto& url : config_.service->urls) {
      url->target = "/v1/models/m:predict";
    }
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
    Duration from = world_.elapsed() + millis(0, 200);
    bool has_rejected = false;
    for (std::size_t n = between(0, 3); n > 0; --n) {
      Fault fault{kKinds[between(0, kKinds.size() - 1)], from, from + millis(1, 2500),
                  pick({400, 401, 404, 408, 429, 500, 502, 503, 504})};
      // A server that rejects a row, scores the known-good one and rejects the row again has earned the blame for it.
      const bool rejects = fault.status == 400 || fault.status == 500;
      fault.status = rejects && std::exchange(has_rejected, true) ? 503 : fault.status;
      // A model that has never scored is given up at once for these, which has its own tests.
      fault.status = is_cold_ && (rejects || fault.status == 401 || fault.status == 404) ? 503 : fault.status;
      fault.share = !rejects && chance(0.4) ? 0.3 : 1;
      fault.headers = chance(0.2) ? "Retry-After:1\n" : "";
      from = fault.until + millis(0, 300);
      server.faults.push_back(fault);
    }
    if (is_hopeless_) {
      server.faults.push_back({kKinds[between(0, kKinds.size() - 1)], from, 1000h, pick({400, 429, 500, 503})});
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

  void check(const Task& task) {
    Partition& partition = *task.partition;
    // The search for a first good row may read further.
    EXPECT_LE(partition.most_open_batches, config_.prefetch != 0 && !is_cold_ ? config_.prefetch : kUnlimited);
    const bool found_no_good_row = is_cold_ && partition.failure && partition.failure->status != 0 &&
                                   partition.failure->message.find("scored nothing") != std::string::npos;
    if (task.is_killed || (is_hopeless_ && partition.failure) || found_no_good_row) {
      for (const Partition::Outcome& outcome : partition.outcomes) {
        EXPECT_TRUE(!outcome.error.empty() || outcome.score == score_of(static_cast<float>(outcome.row)));
      }
      return;
    }
    if (!config_.ordered) {
      std::ranges::sort(partition.outcomes, {}, &Partition::Outcome::row);
    }
    EXPECT_TRUE(accounts_for_rows(world_, partition, task.first, task.end));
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
                                                            : 1e9;
    for (std::size_t i = 10; i < arrivals.size(); ++i) {
      ASSERT_GE(to_seconds(arrivals[i] - arrivals[i - 10]) * rate, 9);
    }
    EXPECT_LE(executor_.most_in_flight, config_.leased ? kShare.slots : kUnlimited);
  }

  World world_;
  Executor& executor_;
  // Every server ends in an outage that lasts.
  bool is_hopeless_ = chance(0.1);
  bool is_cold_ = chance(0.3);
  bool is_text_ = chance(0.3);
  bool has_lease_ = false;
  wire::StreamConfigT config_;
};

TEST(Schedules, AccountForEveryRowWithinTheLimitsAndEnd) {
  const std::uint32_t only = from_environment("SLUICE_SEED", 0);
  const std::uint32_t last = only != 0 ? only : from_environment("SLUICE_SEEDS", 2000);
  for (std::uint32_t seed = std::max(only, 1U); seed <= last && !HasFailure(); ++seed) {
    SCOPED_TRACE("SLUICE_SEED=" + std::to_string(seed));
    Schedule(seed).run();
  }
}

}  // namespace
}  // namespace sluice::testing
