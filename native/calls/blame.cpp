#include "blame.hpp"

#include <algorithm>
#include <cmath>

namespace sluice {
namespace {

using enum AttemptOutcome;

// Of a row that fails on a server which is otherwise well. Each may be billed.
constexpr unsigned kAttempts = 4;
// The other requests that must pass among those attempts, so that a server which has begun to fail at random shows it.
constexpr std::uint64_t kSuccessesToBlame = 32;
// So many different requests that fail in a row look like an outage.
constexpr unsigned kManyCalls = 4;

// The chances of bad luck below which a row is blamed, and a batch is split.
constexpr double kChanceToBlame = 1e-9;
constexpr double kChanceToSplit = 0.01;
// These two bound the chance for any rate of refusals. Splitting under a real quota only makes more requests.
constexpr double kChanceToBlameThrottled = 1e-7;
constexpr double kChanceToSplitThrottled = 1e-3;

}  // namespace

FailureClass class_of(AttemptOutcome outcome, unsigned status) {
  if (outcome == kThrottled || outcome == kUnreachable) {
    return FailureClass::kWait;
  }
  // 401 and 407 say to log in, and a 424 is the failure of a server behind this one.
  const bool refuses_request =
      is_refusal(outcome) && status / 100 == 4 && status != 401 && status != 407 && status != 424;
  return refuses_request ? FailureClass::kRefusal : FailureClass::kFault;
}

bool Blame::speaks_for_outage() const {
  return state_.failure_class == FailureClass::kWait || evidence_.is_unreachable ||
         ((state_.status == 502 || state_.status == 503) && state_.times_singled_out < 2);
}

bool Blame::points_into_batch() const {
  const AttemptOutcome outcome = state_.outcome;
  const bool is_as_before = outcome == state_.split_after && state_.status == state_.split_after_status;
  if (spec_.rows > 1 && outcome == kThrottled) {
    // A quota of rows never has room for a batch that is larger than all of it.
    return evidence_.is_largest ? state_.failures > 1 || is_as_before : is_as_before && state_.failures > 2;
  }
  // A half starts with the failure of its whole. Where good requests fail too, one more proves nothing.
  const bool fails_again = is_as_before && state_.failures > attempts_needed(1, kChanceToSplit);
  return spec_.rows > 1 &&
         (outcome == kTooLarge || outcome == kBadRow || (outcome == kTimeout && spec_.tuned_rows > 0) || fails_again);
}

std::uint64_t Blame::successes_wanted() const {
  const bool is_in_doubt = spec_.rows == 1 && state_.failure_class == FailureClass::kFault && telling_attempts() > 1;
  return is_in_doubt && state_.suspicion.served < kSuccessesToBlame ? kSuccessesToBlame / (kAttempts - 2) : 1;
}

bool Blame::is_proven() const {
  const Suspicion& suspicion = state_.suspicion;
  if (state_.outcome == kThrottled) {
    // A quota refuses some requests more than others, so only a request that fails alone is suspect. Under a quota
    // of tokens a long row does, until there is room for it.
    return spec_.rows > 1 ? suspicion.chance_alone <= kChanceToSplitThrottled
                          : suspicion.chance_alone <= kChanceToBlameThrottled && spec_.cost.total() == 0;
  }
  if (spec_.rows > 1) {
    const bool has_repeated =
        suspicion.faults + suspicion.refusals > 1 || (state_.failures > 1 && evidence_.others.failed == 0);
    return points_into_batch() || (has_repeated && state_.failures >= attempts_needed(1, kChanceToSplit));
  }
  if (state_.failure_class == FailureClass::kRefusal) {
    // The last refusals of an outage are followed by a success too.
    return suspicion.refusals >= attempts_needed(evidence_.was_refused_alone ? 1 : 2, kChanceToBlame);
  }
  // The first retry waits for no evidence.
  const unsigned needed = attempts_needed(kAttempts, kChanceToBlame);
  return telling_attempts() >= needed && suspicion.faults + 1 >= needed && suspicion.served >= kSuccessesToBlame;
}

bool Blame::has_refused_all() const {
  return !evidence_.has_query_scored && is_refusal(state_.outcome) && are_many() &&
         evidence_.run.last >= evidence_.run.first + patience();
}

TimePoint Blame::next_lone_attempt() const {
  if (spec_.rows > 1 || speaks_for_outage() || state_.lone_failures == 0) {
    return kLongAgo;
  }
  // Each wait is about four times the one before, and the last attempt comes as the patience ends.
  const int waits_left = static_cast<int>(attempts_needed(kAttempts, kChanceToBlame) - 1 - state_.lone_failures);
  const TimePoint due =
      failing_since() + from_seconds(std::ldexp(to_seconds(patience()), -2 * std::max(waits_left, 0)));
  // A longer wait would miss an outage's end.
  const Duration full = spec_.timeouts().startup_timeout;
  return patience() > full ? std::min(due, state_.failed_at + (full / 2)) : due;
}

bool Blame::has_had_lone_attempts() const {
  if (speaks_for_outage() || state_.lone_failures == 0 || (evidence_.are_rows_left && !has_refused_all())) {
    return false;
  }
  const unsigned needed = attempts_needed(kAttempts, kChanceToBlame);
  if (!is_judged_with_others()) {
    return state_.lone_failures >= needed && state_.failed_at >= failing_since() + patience();
  }
  const unsigned own = needed > kAttempts ? needed : state_.failure_class == FailureClass::kRefusal ? 1 : 2;
  return state_.lone_failures >= own && evidence_.run.last >= failing_since() + patience();
}

bool Blame::points_at_scorer() const {
  return evidence_.has_scored ? state_.outcome == kUnauthorized && are_many() : is_about_the_scorer(state_.outcome);
}

bool Blame::is_own_at_deadline(TimePoint now) const {
  if (spec_.rows != 1 || state_.attempts == 0 || state_.outcome == kUnreachable || evidence_.are_rows_left) {
    return false;
  }
  const bool are_few_left = evidence_.open_calls < kManyCalls;
  if (speaks_for_outage()) {
    return state_.times_singled_out >= (are_few_left ? 1 : kAttempts);
  }
  // An outage may have kept it from its attempts.
  const bool ends_in_outage = evidence_.outage_at > std::max(state_.failed_at, evidence_.last_success);
  const bool has_repeated = state_.lone_failures > 1 || (state_.outcome == kTimeout && state_.attempts > 1);
  const bool has_waited = evidence_.run.first <= now - patience();
  return !ends_in_outage && !points_at_scorer() && (has_waited || (has_repeated && are_few_left));
}

bool Blame::are_many() const { return evidence_.run.calls >= kManyCalls; }

unsigned Blame::attempts_needed(unsigned least, double chance) const {
  const double by_chance = evidence_.flakiness > 0 ? std::ceil(std::log(chance) / std::log(evidence_.flakiness)) : 0;
  return std::max(least, static_cast<unsigned>(by_chance));
}

// Where nothing passes, the other rows' attempts stand in for its own. But rows that memory holds back might pass.
bool Blame::is_judged_with_others() const {
  return are_many() && (spec_.caller->input != Input::kHeldBack || has_refused_all());
}

// A query's other tasks have scored, and have then met nothing but failures. Without this, each small task would
// take its rows for the last of all.
bool Blame::has_begun_in_outage() const {
  return evidence_.has_query_scored && are_many() && evidence_.run.first < spec_.caller->opened_at &&
         state_.outcome != kUnauthorized;
}

TimePoint Blame::failing_since() const { return is_judged_with_others() ? evidence_.run.first : state_.failing_since; }

Duration Blame::patience() const {
  const Duration full = spec_.timeouts().startup_timeout;
  if (!evidence_.has_scored) {
    return spec_.caller->grace();
  }
  if (has_begun_in_outage()) {
    return std::max(full, spec_.timeouts().retry_deadline);
  }
  // The more requests fail in a row, the likelier an outage is than so many rows that crash the model.
  if (are_many() && evidence_.has_query_scored && state_.failure_class == FailureClass::kFault &&
      state_.outcome != kUnauthorized) {
    return std::max(full, std::min(full * evidence_.run.calls / kManyCalls, spec_.timeouts().retry_deadline / 2));
  }
  // A credential needs time to be replaced.
  const bool is_in_doubt = are_many() || state_.outcome == kUnauthorized || spec_.caller->input == Input::kHeldBack;
  return is_in_doubt ? full : full / Caller::kShortPatience;
}

}  // namespace sluice
