// What a stream does with the calls that come back without an answer.

#include <utility>

#include "batch_scorer.hpp"
#include "log.hpp"

namespace sluice {

void BatchScorer::react_to_failure(const Call& call, Batch& batch) {
  const Verdict verdict = call.state().verdict;
  const Range rows = rows_of(call);
  if (verdict == Verdict::kDropped || (is_refusal(call.state().outcome) && !call.attempt.failure &&
                                       codec_.adapt(*call.spec.request, rows.size(), call.attempt.reply))) {
    send_again(call, rows, event::Reencoded{});
  } else if (verdict == Verdict::kSplit) {
    halve(call);
  } else if (verdict == Verdict::kSample) {
    send_sample(call);
  } else {
    if (verdict == Verdict::kUnexplained && is_refusal(call.state().outcome) && !profile_.has_scored) {
      doubt_the_scorer(call);
    }
    fail_rows(batch, rows, messages_.of_blamed(call));
  }
}

// Where a model refuses everything, maxErrorRatio ends the task on its first rows, and halving the others is a waste.
bool BatchScorer::can_wait_to_split(const Call& call) const {
  const CallState& state = call.state();
  return state.verdict == Verdict::kSplit && state.failed_with_many && is_refusal(state.outcome) &&
         !context_->has_query_scored();
}

void BatchScorer::split_the_earliest() {
  constexpr std::size_t kMostOpenCalls = 4;
  while (!unsplit_.empty() && (open_calls_ < kMostOpenCalls || context_->has_query_scored())) {
    const CallPtr call = std::move(unsplit_.extract(unsplit_.begin()).mapped());
    react_to_failure(*call, batches_.at(call->spec.batch));
  }
}

void BatchScorer::send_again(const Call& call, Range rows, const CallEvent& how, const Failure* failure,
                             Purpose purpose) {
  Batch& batch = batches_.at(call.spec.batch);
  const CallState first = next_state(call.spec, call.state(), how, {}, {});
  if (first.phase == Phase::kSettled) {
    fail_rows(batch, rows, failure != nullptr ? *failure : messages_.of_blamed(call));
  } else {
    send(batch, rows, purpose, first, call.cause);
  }
}

void BatchScorer::halve(const Call& call, const Failure* failure) {
  batches_.at(call.spec.batch).splits.push_back({rows_of(call), call.spec.request->body_size()});
  send_halves(call, failure);
}

void BatchScorer::send_halves(const Call& call, const Failure* failure) {
  const Range rows = rows_of(call);
  const std::size_t middle = rows.begin + (rows.size() / 2);
  send_again(call, {rows.begin, middle}, event::Split{}, failure);
  send_again(call, {middle, rows.end}, event::Split{}, failure);
}

// Where all of a request's rows passed in smaller ones, its size was at fault.
void BatchScorer::learn_body_limit(Batch& batch) {
  for (const Batch::Split& split : std::exchange(batch.splits, {})) {
    if (!batch.has_failure(split.rows)) {
      model_.body_limit.on_too_large(split.body_bytes);
    }
  }
}

// Bad rows come in runs, often at a table's ends, so the sample is the middle one.
void BatchScorer::send_sample(const Call& call) {
  const Range rows = rows_of(call);
  const std::size_t middle = rows.begin + (rows.size() / 2);
  send_again(call, {middle, middle + 1}, event::Split{}, nullptr, Purpose::kSample);
  send_again(call, {rows.begin, middle}, event::Split{});
  send_again(call, {middle + 1, rows.end}, event::Split{});
}

void BatchScorer::doubt_the_scorer(const Call& unexplained) {
  if (!config_.keep_failed_rows) {
    throw end_at(unexplained, messages_.all_rejected(unexplained));
  }
  if (!std::exchange(has_warned_, true)) {
    log::write(log::Level::kWarn, config_.service->urls.front()->display +
                                      " has scored nothing, and has rejected every row for all of startupTimeout. "
                                      "Those rows get its errors. If they are good, check " +
                                      messages_.advice_on_format());
  }
}

}  // namespace sluice
