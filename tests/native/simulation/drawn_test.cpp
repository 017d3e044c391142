// `auto` on services that a seed draws. SLUICE_SERVICES says how many, and SLUICE_FIRST_SEED where to begin.

#include <algorithm>

#include "drawn_service.hpp"
#include "format.hpp"
#include "job.hpp"

namespace sluice::testing {
namespace {

class DrawnJob {
 public:
  DrawnJob(const DrawnService& drawn, std::uint32_t seed)
      : drawn_(drawn), world_(seed), server_(world_.add_server({.quota = drawn.quota})) {
    world_.computes_scores = drawn.counts_tokens;
    const double work = drawn.latency - drawn.distance;
    server_.distance = from_seconds(drawn.distance);
    server_.request_time = from_seconds(work * (1 - drawn.row_share));
    server_.row_time = from_seconds(work * drawn.row_share / static_cast<double>(drawn.full_rows));
    server_.luck = [this](std::mt19937& random) {
      const double luck = drawn_.luck(random);
      luck_sum_ += luck;
      ++lucks_;
      return luck;
    };
    server_.usage = drawn.counts_tokens ? uneven_usage : nullptr;
    set_seats(drawn.seats);
    world_.after(from_seconds(drawn.job_time / 2), nullptr, [this] { set_seats(drawn_.later_seats); });
    for (const auto [from, until] : drawn.spells) {
      server_.faults.push_back({Fault::Kind::kStatus, from_seconds(from), from_seconds(until), drawn.refusal_status});
    }
    server_.faults.push_back({Fault::Kind::kStatus,
                              {},
                              1000h,
                              drawn.refusal_status,
                              drawn.random_refusals,
                              drawn.says_retry_after ? "Retry-After:1\n" : ""});
    server_.faults.push_back({.kind = Fault::Kind::kHang, .share = drawn.hanging});
    if (drawn.neighbour > 0) {
      serve_neighbour();
    }
  }

  // Executors start within a tenth of a round trip.
  void start() {
    wire::StreamConfigT config = drawn_.counts_tokens ? chatting(world_.config()) : world_.config();
    // One row stands for a protocol that takes no more, and the cap on bytes for the width of a row.
    config.batch_size = drawn_.full_rows == 1 ? 1 : 0;
    config.max_batch_bytes = drawn_.full_rows == 1 ? config.max_batch_bytes : (drawn_.full_rows * sizeof(float)) + 3;
    config.is_alone = drawn_.executors == 1;
    if (!config.is_alone) {
      world_.relay_answers();
    }
    for (std::size_t i = 0; i < drawn_.executors; ++i) {
      Executor& executor = world_.add_executor();
      const double delay = i == 0 ? 0 : std::uniform_real_distribution(0.0, drawn_.latency / 10)(world_.random);
      world_.after(from_seconds(delay), &executor, [this, &executor, config] { run_task(executor, config); });
    }
  }

  // Of the ideal.
  double throughput() {
    start();
    world_.run_for(from_seconds(drawn_.job_time));
    return std::min(1.0, full_requests() / drawn_.ideal(luck(), cost()));
  }

  [[nodiscard]] double refused_by_quota() const {
    return static_cast<double>(server_.quota.refusals) / static_cast<double>(server_.requests);
  }
  [[nodiscard]] std::size_t failed_tasks() const {
    for (const Partition* each : partitions_) {
      if (each->failure) {
        figure(each->failure->message + " Its rows", static_cast<double>(each->rows_out));
      }
    }
    return std::ranges::count_if(partitions_, [](const Partition* each) { return each->failure.has_value(); });
  }

  // A last spell of refusals ends all trouble. Gives the best speed, of the ideal, in a stretch that begins within ten
  // round trips or 10 s.
  double speed_after_trouble() {
    const Duration spell = from_seconds(std::min(20 * drawn_.latency, 90.0));
    server_.faults = {{Fault::Kind::kStatus, {}, world_.elapsed() + spell, drawn_.refusal_status}};
    world_.run_for(spell);
    const double rate = std::min(drawn_.capacity(drawn_.later_seats, luck()),
                                 drawn_.quota.amount > 0 ? drawn_.quota_rate() / cost() : 1e18);
    const double stretch = std::max(10 * drawn_.latency, drawn_.quota.amount > 0 ? to_seconds(drawn_.quota.period) : 0);
    const double allowed = std::max(10 * drawn_.latency, 10.0);
    const double step = std::min(stretch, allowed) / 4;
    const auto steps = static_cast<std::size_t>(std::round(stretch / step));
    std::vector<double> totals{full_requests()};
    double best = 0;
    while (static_cast<double>(totals.size()) * step <= allowed + stretch + (step / 2) && best < 0.8) {
      world_.run_for(from_seconds(step));
      totals.push_back(full_requests());
      if (totals.size() > steps) {
        best = std::max(best, (totals.back() - totals[totals.size() - 1 - steps]) / (rate * stretch));
      }
    }
    return best;
  }

 private:
  void run_task(Executor& executor, const wire::StreamConfigT& config) {
    Partition& partition = executor.start(config, 0, kUnlimited);
    partition.padding = uneven_prompts(world_.random());
    partitions_.push_back(&partition);
  }

  void set_seats(std::size_t seats) {
    server_.workers = seats;
    server_.admits = drawn_.beyond == DrawnService::Beyond::kRefusal ? seats : kUnlimited;
    server_.backlog = drawn_.beyond == DrawnService::Beyond::kListenQueue ? 5 : kUnlimited;
  }

  void serve_neighbour() {
    const double each = drawn_.counts_tokens ? 500 : 1;
    const double rate = drawn_.neighbour * drawn_.quota.amount / each / to_seconds(drawn_.quota.period);
    world_.after(from_seconds(std::exponential_distribution(rate)(world_.random)), nullptr, [this, each] {
      Headers unread;
      server_.quota.refusals -=
          server_.quota.take(1, drawn_.counts_tokens ? each : 0, world_.elapsed(), unread) ? 0 : 1;
      serve_neighbour();
    });
  }

  [[nodiscard]] double full_requests() const {
    return static_cast<double>(server_.delivered_rows) / static_cast<double>(drawn_.full_rows);
  }
  // The ideal client would have drawn the same latencies and prompts.
  [[nodiscard]] double luck() const { return lucks_ > 0 ? luck_sum_ / lucks_ : 1; }
  [[nodiscard]] double cost() const {
    return server_.delivered_tokens > 0 ? server_.delivered_tokens / full_requests() : 1;
  }

  const DrawnService& drawn_;
  World world_;
  Server& server_;
  std::vector<const Partition*> partitions_;
  double luck_sum_ = 0;
  double lucks_ = 0;
};

// One figure of each seed, from the worst to the best.
class Ranking {
 public:
  Ranking(std::string name, bool is_more_better) : name_(std::move(name)), sign_(is_more_better ? 1 : -1) {}

  void add(double value, std::uint32_t seed) { seeds_.emplace(sign_ * value, seed); }

  // What all but this share of the seeds reach.
  [[nodiscard]] double but_for(double share) const {
    const auto worse = static_cast<std::ptrdiff_t>(share * static_cast<double>(seeds_.size()));
    return seeds_.empty() ? 0 : sign_ * std::next(seeds_.begin(), worse)->first;
  }

  void print() const {
    std::cout << formatted("{}, {} seeds: the median {:.3f}, the worst 20% {:.3f}, 5% {:.3f}, the worst {:.3f}\n",
                           name_, seeds_.size(), but_for(0.5), but_for(0.2), but_for(0.05), but_for(0));
    std::uint32_t left = from_environment("SLUICE_WORST", 3);
    for (auto each = seeds_.begin(); each != seeds_.end() && left-- > 0; ++each) {
      std::cout << formatted("  {:.3f} seed {}: {}\n", sign_ * each->first, each->second,
                             DrawnService(each->second).describe());
    }
  }

 private:
  std::string name_;
  double sign_;
  std::multimap<double, std::uint32_t> seeds_;
};

struct Figures {
  void add(const DrawnService& drawn, std::uint32_t seed, const std::array<double, 4>& measured) {
    const auto [used, refused, speed, failed] = measured;
    throughput.add(used, seed);
    if (drawn.quota.amount > 0) {
      (drawn.quota.says == Quota::Says::kRateLimit ? stated : unstated).add(refused, seed);
    }
    failures.add(failed, seed);
    recovery.add(speed, seed);
  }

  void print(const std::string& title) const {
    std::cout << title << '\n';
    for (const Ranking* ranking : {&throughput, &unstated, &stated, &recovery, &failures}) {
      ranking->print();
    }
  }

  Ranking throughput{"Throughput", true};
  Ranking unstated{"Refused under an unstated quota", false};
  Ranking stated{"Refused under a stated quota", false};
  Ranking recovery{"Speed after trouble", true};
  Ranking failures{"Failed tasks", false};
};

TEST(DrawnTuning, UsesWhatAServiceGivesAndIsSeldomRefused) {
  Figures all;
  Figures roomy;
  const std::uint32_t first = from_environment("SLUICE_FIRST_SEED", 1);
  for (std::uint32_t seed = first; seed < first + from_environment("SLUICE_SERVICES", 200); ++seed) {
    const DrawnService drawn(seed);
    DrawnJob job(drawn, seed);
    const std::array measured{job.throughput(), job.refused_by_quota(), job.speed_after_trouble(),
                              static_cast<double>(job.failed_tasks())};
    all.add(drawn, seed, measured);
    if (drawn.has_room_for_each()) {
      roomy.add(drawn, seed, measured);
    }
  }
  all.print("All services");
  roomy.print("Those with room for each executor");
  EXPECT_GE(all.throughput.but_for(0.5), 0.93);
  EXPECT_GE(all.throughput.but_for(0.2), 0.8);
  EXPECT_LE(all.unstated.but_for(0.5), 0.1);
  EXPECT_LE(all.stated.but_for(0.5), 0.02);
  EXPECT_GE(all.recovery.but_for(0.2), 0.8);
  EXPECT_GE(roomy.throughput.but_for(0.1), 0.8);
  EXPECT_LE(roomy.stated.but_for(0.2), 0.02);
  EXPECT_EQ(all.failures.but_for(0), 0);
}

// A spell of 503s leaves so many retries that the last waits longer than retryDeadline for its turn, while others pass.
TEST(DrawnTuning, FailsNoTaskForARetryThatWaitsItsTurn) {
  const DrawnService drawn(500'607);
  DrawnJob job(drawn, 500'607);
  job.throughput();
  job.speed_after_trouble();
  EXPECT_EQ(job.failed_tasks(), 0) << drawn.describe();
}

// Their random 503s come between a quota's 429s or lost connections, or ask for a wait in which thousands of other rows
// pass.
TEST(DrawnTuning, BlamesNoGoodRowForChance) {
  for (const std::uint32_t seed : {200'786, 200'992, 201'455, 301'106}) {
    const DrawnService drawn(seed);
    DrawnJob job(drawn, seed);
    job.throughput();
    job.speed_after_trouble();
    EXPECT_EQ(job.failed_tasks(), 0) << drawn.describe();
  }
}

}  // namespace
}  // namespace sluice::testing
