#pragma once

// Whether a failure is the rows' own. The evidence is what becomes of other rows, which have to be sent anyway: a row
// that has its answer is never sent again.

#include <cstdint>

#include "call_state.hpp"

namespace sluice {

FailureClass class_of(AttemptOutcome outcome, unsigned status);

// One call's last failure, beside the evidence. It must not outlive its arguments.
class Blame {
 public:
  Blame(const CallSpec& spec, const CallState& state, const Evidence& evidence)
      : spec_(spec), state_(state), evidence_(evidence) {}

  // No connection, no answer ever, 429, or a 502 or 503 that the rows have not been seen to draw while others passed.
  [[nodiscard]] bool speaks_for_outage() const;

  // The failure itself points into the batch, so that sending all of it again would be a waste.
  [[nodiscard]] bool points_into_batch() const;

  // An attempt that was only told to wait says nothing of the rows.
  [[nodiscard]] unsigned telling_attempts() const { return state_.attempts - state_.waits; }

  // How many other requests should pass before it is sent again.
  [[nodiscard]] std::uint64_t successes_wanted() const;

  // Whether it has failed often enough among successes to split a batch, or to blame a single row.
  [[nodiscard]] bool is_proven() const;

  // A model that has scored nothing of this query has refused many requests, for long enough. More rows would tell no
  // more.
  [[nodiscard]] bool has_refused_all() const;

  // Without evidence, a few attempts are spread over some time. This is when the next is due.
  [[nodiscard]] TimePoint next_lone_attempt() const;
  [[nodiscard]] bool has_had_lone_attempts() const;

  // Enough different requests have failed in a row to look like an outage.
  [[nodiscard]] bool are_many() const;

  // The URL or the credentials are the likelier cause.
  [[nodiscard]] bool points_at_scorer() const;

  // At its deadline: whether the row gets the error, or else the stream ends.
  [[nodiscard]] bool is_own_at_deadline(TimePoint now) const;

 private:
  [[nodiscard]] bool is_judged_with_others() const;
  [[nodiscard]] bool has_begun_in_outage() const;
  [[nodiscard]] unsigned attempts_needed(unsigned least, double chance) const;
  [[nodiscard]] TimePoint failing_since() const;
  [[nodiscard]] Duration patience() const;

  const CallSpec& spec_;
  const CallState& state_;
  const Evidence& evidence_;
};

}  // namespace sluice
