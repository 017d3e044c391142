#include "drawn_service.hpp"

#include <algorithm>
#include <cmath>

#include "format.hpp"

namespace sluice::testing {
namespace {

// No client has an answer that takes longer than the default requestTimeout. Rows that hang stand for those.
constexpr double kLongestAnswer = 50;
// A larger quota only takes longer to simulate.
constexpr double kLargestQuota = 10'000;
constexpr double kTokensOfARequest = 500;

class Dice {
 public:
  explicit Dice(std::uint32_t seed) : random_(seed) { random_.discard(16); }

  bool chance(double share) { return std::bernoulli_distribution(share)(random_); }
  int one_of(int count) { return std::uniform_int_distribution(0, count - 1)(random_); }
  double between(double least, double most) { return std::uniform_real_distribution(least, most)(random_); }
  // Each order of magnitude is as likely as the next.
  double scale(double least, double most) { return std::exp(between(std::log(least), std::log(most))); }
  std::size_t count(double least, double most) { return static_cast<std::size_t>(scale(least, most + 1)); }

 private:
  std::mt19937 random_;
};

}  // namespace

DrawnService::DrawnService(std::uint32_t seed) {
  Dice dice(seed);
  latency = dice.scale(0.005, 30);
  distance = dice.chance(0.5) ? to_seconds(2 * kWire) : std::min(dice.scale(0.001, 0.1), latency / 2);
  spread = static_cast<Spread>(dice.one_of(3));
  sigma = spread == Spread::kLogNormal ? dice.between(0.2, 0.8) : 0;
  seats = dice.count(1, 1000);
  later_seats = dice.chance(0.25) ? dice.count(std::max(1.0, seats / 4.0), std::min(1000.0, seats * 4.0)) : seats;
  beyond = static_cast<Beyond>(dice.one_of(3));
  executors = dice.count(1, 50);
  job_time = 100 * latency;

  if (dice.chance(0.5)) {
    counts_tokens = dice.chance(1.0 / 3);
    const double period = counts_tokens ? 60 : std::array{1, 10, 60}.at(dice.one_of(3));
    const double requests = std::clamp(dice.scale(0.1, 1) * capacity(seats, 1) * period, 10.0, kLargestQuota);
    quota = {.amount = std::floor(requests) * (counts_tokens ? kTokensOfARequest : 1),
             .period = from_seconds(period),
             .kind = static_cast<Quota::Kind>(dice.one_of(2)),
             .says = dice.chance(0.5) ? Quota::Says::kRateLimit : static_cast<Quota::Says>(dice.one_of(2))};
    neighbour = dice.chance(0.25) ? dice.between(0.1, 0.5) : 0;
    job_time = std::max(job_time, 5 * period);
  }
  if (!counts_tokens && dice.chance(0.5)) {
    full_rows = dice.count(2, 2500);
    row_share = dice.chance(0.5) ? dice.between(0.1, 1) : 0;
  }

  random_refusals = dice.chance(0.5) ? dice.between(0, 0.3) : 0;
  refusal_status = dice.chance(0.75) ? 429 : 503;
  says_retry_after = dice.chance(0.5);
  for (int left = dice.chance(0.25) ? 1 + dice.one_of(3) : 0; left > 0; --left) {
    const double from = dice.between(0.05, 0.9) * job_time;
    spells.push_back({from, from + std::min(dice.between(0.02, 0.1) * job_time, 90.0)});
  }
  hanging = dice.chance(0.2) ? dice.scale(0.001, 0.01) : 0;
}

bool DrawnService::has_room_for_each() const {
  const double requests = quota.amount / (counts_tokens ? kTokensOfARequest : 1);
  return executors <= std::min(seats, later_seats) &&
         (requests == 0 || requests >= 10.0 * static_cast<double>(executors));
}

double DrawnService::luck(std::mt19937& random) const {
  // Pareto's, with a mean of 1 and no variance: one in a thousand takes sixteen times as long.
  const double factor = spread == Spread::kHeavyTail ? 0.5 / std::sqrt(1 - std::generate_canonical<double, 32>(random))
                        : spread == Spread::kLogNormal ? std::lognormal_distribution(-sigma * sigma / 2, sigma)(random)
                                                       : 1;
  return std::min(factor, kLongestAnswer / latency);
}

// Without a queue, nobody knows that a seat is free before its reply has crossed the network.
double DrawnService::capacity(std::size_t with_seats, double luck) const {
  return static_cast<double>(with_seats) /
         ((luck * (latency - distance)) + (beyond == Beyond::kRefusal ? distance : 0));
}

double DrawnService::ideal(double luck, double cost) const {
  constexpr int kSteps = 10'000;
  const double step = job_time / kSteps;
  const double period = to_seconds(quota.period);
  double left = quota.amount;
  double total = 0;
  // What leaves in the last round trip is not answered in time.
  for (int i = 0; i * step < job_time - latency; ++i) {
    const double time = i * step;
    if (quota.kind == Quota::Kind::kBucket) {
      left = std::min(quota.amount, left + (quota_rate() * step));
    } else if (std::floor(time / period) != std::floor((time - step) / period)) {
      left = quota_rate() * period;
    }
    if (std::ranges::none_of(spells, [&](const Spell& spell) { return spell.from <= time && time < spell.until; })) {
      const double most = capacity(time < job_time / 2 ? seats : later_seats, luck) * step;
      const double served = quota.amount > 0 ? std::min(most, left / cost) : most;
      left -= served * cost;
      total += served;
    }
  }
  return total;
}

std::string DrawnService::describe() const {
  std::string text = formatted("{} executors, {:.3g} s {} at {:.2g} s away, {} seats{} and then {}", executors, latency,
                               std::array{"constant", "log-normal", "heavy-tailed"}.at(static_cast<int>(spread)),
                               distance, seats, later_seats != seats ? formatted(" (later {})", later_seats) : "",
                               std::array{"a queue", "refusals", "a listen queue"}.at(static_cast<int>(beyond)));
  if (full_rows > 1) {
    text += formatted(", batches of {} whose rows take {:.0f}%", full_rows, 100 * row_share);
  }
  if (quota.amount > 0) {
    text += formatted(", a {} of {} {} in {} s that says {}", quota.kind == Quota::Kind::kBucket ? "bucket" : "window",
                      quota.amount, counts_tokens ? "tokens" : "requests", to_seconds(quota.period),
                      std::array{"nothing", "Retry-After", "all"}.at(static_cast<int>(quota.says)));
  }
  text += neighbour > 0 ? formatted(", a neighbour takes {:.0f}%", 100 * neighbour) : "";
  text += random_refusals > 0 ? formatted(", {:.0f}% get {}{}", 100 * random_refusals, refusal_status,
                                          says_retry_after ? " with Retry-After" : "")
                              : "";
  text += spells.empty() ? "" : formatted(", {} spells", spells.size());
  return text + (hanging > 0 ? formatted(", {:.1f}% hang", 100 * hanging) : "");
}

}  // namespace sluice::testing
