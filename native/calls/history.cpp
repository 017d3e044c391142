#include "history.hpp"

#include <algorithm>

#include "blame.hpp"
#include "load.hpp"

namespace sluice {
namespace {

OtherRequests others_since(const Attempt& failed) {
  const EndpointUse& use = failed.use;
  const Endpoint& endpoint = *use.endpoint;
  const std::uint64_t own_failure = failed.sent.is_fresh && failed.exchange.connected ? 1 : 0;
  // A refusal is made as the request arrives, and any other failure may be the start of an outage.
  const bool has_served_since = endpoint.success_sent_at >= failed.ended_at ||
                                (endpoint.success_place > use.place && endpoint.has_refused_alone(use.place));
  return {.passed = endpoint.counts.passed - use.counts_before.passed,
          .failed = endpoint.counts.failed - use.counts_before.failed - own_failure,
          .served = endpoint.counts.served - use.counts_before.served,
          .served_after_fault = endpoint.counts.served_after_fault - use.counts_before.served_after_fault,
          .served_since = has_served_since,
          .was_busier = use.load > endpoint.success_load};
}

}  // namespace

TimePoint History::room_taken_at(const Caller& caller) const {
  return was_turned_away_ ? std::max(succeeded_at_, caller.job_advanced_at.load()) : room_taken_at_;
}

bool History::note(const Call& ended, TimePoint now) {
  succeeded_at_ = ended.state().outcome == AttemptOutcome::kSuccess ? now : succeeded_at_;
  room_taken_at_ = room_taken_at(*ended.spec.caller);
  was_turned_away_ = says_to_wait(ended.state().outcome, ended.state().status) || was_not_accepted(ended);
  if (ended.spec.purpose == Purpose::kMetadata) {
    return false;
  }
  Caller& caller = *ended.spec.caller;
  if (ended.state().outcome == AttemptOutcome::kSuccess) {
    caller.note_success();
    refusals_by_chance_.on_success(ended.state().failure_class == FailureClass::kRefusal);
    faults_by_chance_.on_success(ended.state().faults > 0);
    success_sent_at_ = std::max(success_sent_at_, ended.attempt.sent.at);
    most_rows_passed_ = std::max(most_rows_passed_, ended.spec.rows);
    run_ = {};
    return false;
  }
  CallState state = ended.state();
  state.failure_class = class_of(state.outcome, state.status);
  if (Blame(ended.spec, state, {}).speaks_for_outage()) {
    outage_at_ = now;
    run_ = {};
    return false;
  }
  run_.add(state.attempts == 1, ended.attempt.sent.at, caller.timeouts().startup_timeout, now);
  return true;
}

Evidence History::evidence_for(const Call& call, const Fleet& fleet, TimePoint now) const {
  const Caller& caller = *call.spec.caller;
  const CallState& state = call.state();
  const bool was_refused = class_of(state.outcome, state.status) == FailureClass::kRefusal;
  const double admitted = static_cast<double>(state.faults + 1) / static_cast<double>(state.faults + state.waits + 1);
  Evidence evidence{
      .has_scored = caller.has_scored(),
      .has_query_scored = caller.has_query_scored(),
      .endpoints = static_cast<unsigned>(fleet.size()),
      .is_unreachable = fleet.is_unreachable() && room_taken_at(caller) == kLongAgo,
      .refused_since = fleet.refused_since(),
      .last_success = fleet.last_success(),
      .outage_at = outage_at_,
      .room_taken_at = room_taken_at(caller),
      .is_largest = call.spec.rows > std::max(most_rows_passed_, caller.job_largest_answer.load()),
      .success_sent_at = success_sent_at_,
      .flakiness = was_refused ? refusals_by_chance_.rate() : faults_by_chance_.rate_for(state.suspicion, admitted),
      .run = run_};
  if (const EndpointUse& use = call.attempt.use; use.endpoint) {
    evidence.endpoint_is_ejected = use.endpoint->ejected();
    evidence.was_only_hope = use.is_health_check && !fleet.any_usable(now);
    evidence.was_refused_alone = use.endpoint->has_refused_alone(use.place);
    evidence.others = others_since(call.attempt);
  }
  return evidence;
}

}  // namespace sluice
