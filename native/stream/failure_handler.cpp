#include "failure_handler.hpp"

#include <utility>

#include "log.hpp"
#include "successor.hpp"

namespace sluice {

// Where a model refuses everything, maxErrorRatio ends the task on its first rows, and halving the others is a waste.
void FailureHandler::handle(CallPtr& call) {
  const CallState& state = call->state();
  if (state.verdict == Verdict::kSplit && state.failed_with_many && is_refusal(state.outcome) &&
      !setup_.context->has_query_scored()) {
    const std::uint64_t position = call->spec.position();
    unsplit_.emplace(position, std::move(call));
  } else {
    react(*call);
  }
}

void FailureHandler::resume() {
  constexpr std::size_t kMostOpenCalls = 4;
  while (!unsplit_.empty() && (sender_.open_calls() < kMostOpenCalls || setup_.context->has_query_scored())) {
    const CallPtr call = std::move(unsplit_.extract(unsplit_.begin()).mapped());
    react(*call);
  }
}

void FailureHandler::react(Call& call) {
  const Verdict verdict = call.state().verdict;
  const Range rows = rows_of(call);
  const Exchange& exchange = call.attempt.exchange;
  const bool was_refused = is_refusal(call.state().outcome);
  // Only encode() can give a request another form.
  const bool may_adapt = was_refused && !exchange.failure && !call.continuation;
  if (verdict == Verdict::kDropped || (may_adapt && codec_.adapt(call.request, rows.size(), exchange.reply))) {
    // The user did not ask for marks, so their refusal uses up none of maxAttempts.
    const bool is_free = verdict != Verdict::kDropped && call.request.prompt_cache.has_marks();
    send_again(call, rows, is_free ? CallState{.sends = call.state().sends - 1} : successor::of_reencoding(call));
  } else if (verdict == Verdict::kSplit) {
    halve(call, true);
  } else if (verdict == Verdict::kSample) {
    send_sample(call);
  } else {
    if (verdict == Verdict::kUnexplained && was_refused && !setup_.profile->has_scored && !call.has_own_host()) {
      doubt_the_scorer(call);
    }
    blocks_.fail_rows(blocks_.of(call), rows, messages_.of_blamed(call));
  }
}

void FailureHandler::send_again(Call& call, Range rows, const std::optional<CallState>& first, const Failure* failure,
                                Purpose purpose) {
  if (first) {
    sender_.send_again(call, rows, purpose, *first);
  } else {
    blocks_.fail_rows(blocks_.of(call), rows, failure != nullptr ? *failure : messages_.of_blamed(call));
  }
}

void FailureHandler::halve(Call& call, bool may_be_too_large, const Failure* failure) {
  const Range rows = rows_of(call);
  if (call.spec.rows == 1) {
    return send_again(call, rows, std::nullopt, failure);
  }
  const CallState& state = call.state();
  const bool may_be_load = says_to_wait(state.outcome, state.status) || state.outcome == AttemptOutcome::kTimeout;
  if (may_be_too_large && (!may_be_load || rows.size() > setup_.context->job_largest_answer)) {
    blocks_.of(call).splits.push_back({rows, may_be_load, call.request.batch_bytes()});
  }
  const std::size_t middle = rows.begin + (rows.size() / 2);
  send_again(call, {rows.begin, middle}, successor::of_split(call), failure);
  send_again(call, {middle, rows.end}, successor::of_split(call), failure);
}

// Bad rows come in runs, often at a table's ends, so the sample is the middle one.
void FailureHandler::send_sample(Call& call) {
  const Range rows = rows_of(call);
  const std::size_t middle = rows.begin + (rows.size() / 2);
  const std::optional<CallState> first = successor::of_split(call);
  send_again(call, {middle, middle + 1}, first, nullptr, Purpose::kSample);
  send_again(call, {rows.begin, middle}, first);
  send_again(call, {middle + 1, rows.end}, first);
}

void FailureHandler::doubt_the_scorer(const Call& unexplained) {
  if (!setup_.config.keep_failed_rows) {
    throw blocks_.end_at(unexplained, messages_.all_rejected(unexplained));
  }
  if (!std::exchange(has_warned_, true)) {
    log::write(log::Level::kWarn, setup_.model->urls.front().display +
                                      " has scored nothing, and has rejected every row for all of startupTimeout. "
                                      "Those rows get its errors. If they are good, check " +
                                      messages_.advice_on_format());
  }
}

}  // namespace sluice
