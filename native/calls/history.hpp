#pragma once

#include <cstddef>

#include "call.hpp"
#include "fleet.hpp"

namespace sluice {

// How a model's requests have fared lately, which is the evidence about the next one to fail.
class History {
 public:
  // True for a failure that may be the rows' own.
  bool note(const Call& ended, TimePoint now);

  // All but what only the dispatcher knows: the other calls that are left.
  [[nodiscard]] Evidence evidence_for(const Call& call, const Fleet& fleet, TimePoint now) const;

 private:
  [[nodiscard]] TimePoint room_taken_at(const Caller& caller) const;

  Flakiness refusals_by_chance_;
  Flakiness faults_by_chance_;
  FailureRun run_;
  TimePoint succeeded_at_ = kLongAgo;
  TimePoint success_sent_at_ = kLongAgo;
  TimePoint outage_at_ = kLongAgo;
  std::size_t most_rows_passed_ = 0;
  // The last request to end was turned away, as by a server that is full.
  bool was_turned_away_ = false;
  // As of the last time that this was so.
  TimePoint room_taken_at_ = kLongAgo;
};

}  // namespace sluice
