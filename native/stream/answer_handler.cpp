#include "answer_handler.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "content_coding.hpp"
#include "format.hpp"
#include "reply_headers.hpp"
#include "rows_in_doubt.hpp"
#include "successor.hpp"

namespace sluice {

void AnswerHandler::handle(Call& call, Block& block, TimePoint now) {
  if (!decode(call, block, now)) {
    return;
  }
  // The reply and the scores made from it. A lone row's reply is mostly envelope.
  std::atomic<double>& row_reply = setup_.profile->row_reply;
  if (row_reply == 0 || (!sink_.next_request() && (call.spec.purpose == Purpose::kBatch || call.continuation))) {
    const std::size_t bytes = std::max(call.attempt.exchange.reply.body.size(), sink_.columns().front().bytes());
    row_reply.store(static_cast<double>(bytes + 1) / static_cast<double>(rows_of(call).size()),
                    std::memory_order_relaxed);
  }
  size_.on_passed(call.request);
  has_scored_ = true;
  if (call.spec.has_job && !sink_.next_request()) {
    last_job_ = call.spec.position();
    last_job_at_ = now;
  }
  sink_.next_request() ? follow_up(call, block, now) : take_scores(call, block, now);
}

bool AnswerHandler::decode(Call& call, Block& block, TimePoint now) {
  Reply& reply = call.attempt.exchange.reply;
  const Range rows = rows_of(call);
  sink_.restart(call.continuation ? call.continuation->kept : std::span<const std::string>(),
                {&call.request, &setup_.model->urls[call.attempt.url], call.attempt.exchange.moved_target,
                 !call.continuation && !is_exhausted(call.spec, call.state())});
  bool is_being_led = false;
  try {
    if (reply.ok()) {
      decode_content(reply, setup_.config.max_reply_bytes);
    }
    const std::optional<MetCondition> met = condition_met_by(reply, *setup_.config.protocol);
    if (met && !met->asks_again) {
      throw StreamError(FailureKind::kReply, formatted("it meets errorWhen ({}).", met->text));
    }
    is_being_led = true;
    if (codec_.leads_on(reply, met.has_value(), sink_)) {
      count_usage({}, call, block);
      return true;
    }
    is_being_led = false;
    if (met) {
      ask_again(call, block, *met, now);
      return false;
    }
    if (call.request.prompt_cache.step != PromptCacheUse::Step::kNone) {
      codec_.on_answered(call.request.prompt_cache);
    }
    sink_.expect_scores_in(reply);
    Usage usage = codec_.decode(reply, block.input()->table, rows, sink_);
    const auto is_whole = [&](const ColumnBuilder& each) { return each.rows() == rows.size(); };
    if (!sink_.next_request() && !std::ranges::all_of(sink_.columns(), is_whole)) {
      throw StreamError(FailureKind::kReply, "the reply does not hold one score for each row.");
    }
    count_usage(std::move(usage), call, block);
    return true;
  } catch (const RowsInDoubt& doubt) {
    count_usage(codec_.usage_of_unread(reply), call, block);
    const Failure failure = messages_.of_error(doubt, &call);
    failures_.halve(call, doubt.later() == RowsInDoubt::Later::kSmaller, &failure);
  } catch (const StreamError& error) {
    count_usage(codec_.usage_of_unread(reply), call, block);
    const Failure failure = messages_.of_error(error, &call);
    // Smaller requests would submit a job again, and one host says nothing of the options.
    if (is_being_led || call.has_own_host()) {
      blocks_.fail_rows(block, rows, failure);
      return false;
    }
    // A first reply that cannot be read is most likely the options' fault, and says most while it is whole.
    if (error.kind() != FailureKind::kReply || (!setup_.config.keep_failed_rows && !has_scored_)) {
      throw blocks_.end_at(call, failure);
    }
    failures_.halve(call, true, &failure);
  }
  return false;
}

void AnswerHandler::ask_again(Call& call, Block& block, const MetCondition& met, TimePoint now) {
  const Reply& reply = call.attempt.exchange.reply;
  count_usage(codec_.usage_of_unread(reply), call, block);
  if (const auto first = successor::of_pending(call, retry_after(reply, std::chrono::system_clock::now()), now)) {
    sender_.send_again(call, rows_of(call), Purpose::kSplit, *first);
  } else if (call.state().is_spent) {
    fail_all(call, block, formatted("it meets retryWhen ({}), and the request is not repeatable. Set poll.", met.text));
  } else {
    fail_all(call, block,
             formatted("it still meets retryWhen ({}) at the end of retryDeadline or maxAttempts. Raise "
                       "that to wait longer.",
                       met.text));
  }
}

void AnswerHandler::follow_up(Call& call, Block& block, TimePoint now) {
  FollowUp& next = *sink_.next_request();
  const std::size_t most_bytes = setup_.config.max_reply_bytes;
  const TimePoint moved_up_at = last_job_ < call.spec.position() ? last_job_at_ : kLongAgo;
  const std::optional<CallState> first =
      next.is_redirect ? successor::of_redirect(call) : successor::of_follow_up(call, next.delay, moved_up_at, now);
  if (Continuation::bytes_for(next.kept) + (call.continuation ? call.continuation->kept_bytes : 0) > most_bytes) {
    fail_all(call, block,
             formatted("its replies add up to more than maxReplyBytes, which is {}. Raise that.", most_bytes));
  } else if (!first) {
    fail_all(call, block, "its result is not ready within retryDeadline. Raise that to wait longer.");
  } else {
    sender_.follow_up(call, std::move(next), *first);
  }
}

void AnswerHandler::take_scores(Call& call, Block& block, TimePoint now) {
  std::vector<Range> retries;
  std::optional<CallState> first;
  for (const auto& [place, why] : sink_.unscored()) {
    const std::size_t row = call.spec.first_row + place;
    first = successor::of_row_retry(call, now);
    // A follow-up cannot be sent for only some of its rows.
    const bool is_divisible = !call.continuation || call.continuation->rows == 1;
    if (!why.should_retry || (why.only_once && call.state().row_retries > 0) || !first || !is_divisible) {
      blocks_.fail_rows(block, {row, row + 1}, messages_.of_error(why.error, &call));
    } else if (!retries.empty() && retries.back().end == row) {
      ++retries.back().end;
    } else {
      retries.push_back({row, row + 1});
    }
  }
  blocks_.add_scores(call, sink_);
  for (const Range rows : retries) {
    sender_.send_again(call, rows, Purpose::kSplit, *first);
  }
}

void AnswerHandler::count_usage(Usage usage, const Call& call, Block& block) {
  const std::optional<double> cost = meter_.count(usage, call);
  if (block.details) {
    block.details->note_usage(usage, cost, block, rows_of(call));
  }
}

void AnswerHandler::fail_all(const Call& call, Block& block, const std::string& reason) {
  blocks_.fail_rows(block, rows_of(call), messages_.of_error({FailureKind::kReply, reason}, &call));
}

}  // namespace sluice
