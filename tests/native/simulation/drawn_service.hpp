#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "world.hpp"

namespace sluice::testing {

// A service and its clients, as a seed draws them. Times are in seconds.
struct DrawnService {
  enum class Spread : std::uint8_t { kConstant, kLogNormal, kHeavyTail };
  enum class Beyond : std::uint8_t { kQueue, kRefusal, kListenQueue };

  struct Spell {
    double from = 0;
    double until = 0;
  };

  explicit DrawnService(std::uint32_t seed);

  [[nodiscard]] std::string describe() const;
  // Each executor can have a seat, and ten requests of a quota's window. With less, it has too few replies to go by.
  [[nodiscard]] bool has_room_for_each() const;
  [[nodiscard]] double luck(std::mt19937& random) const;

  // The full requests a second that these seats serve, where each takes `luck` times the usual.
  [[nodiscard]] double capacity(std::size_t with_seats, double luck) const;
  // What the neighbour leaves of the quota, in its units a second.
  [[nodiscard]] double quota_rate() const { return (1 - neighbour) * quota.amount / to_seconds(quota.period); }
  // The most full requests that a client could have had answered, where each takes `cost` of the quota.
  [[nodiscard]] double ideal(double luck, double cost) const;

  // That of a full request, the network's part of that, and the share of the rest that grows with the rows.
  double latency = 0;
  double distance = 0;
  double row_share = 0;
  Spread spread = Spread::kConstant;
  double sigma = 0;
  std::size_t full_rows = 1;

  std::size_t seats = 1;
  // From half time on.
  std::size_t later_seats = 1;
  Beyond beyond = Beyond::kQueue;

  Quota quota;
  bool counts_tokens = false;
  // The share of the quota that another client asks for.
  double neighbour = 0;

  double random_refusals = 0;
  unsigned refusal_status = 429;
  bool says_retry_after = false;
  std::vector<Spell> spells;
  double hanging = 0;

  std::size_t executors = 1;
  double job_time = 0;
};

}  // namespace sluice::testing
