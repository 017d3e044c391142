#include "batch_scorer.hpp"

#include <algorithm>
#include <utility>

#include "format.hpp"

namespace sluice {
namespace {

// Below this a few bad rows in a run would look like a high share.
constexpr std::size_t kRowsToJudgeRatio = 1000;

Range rows_of(const Call& call) { return {call.spec.first_row, call.spec.first_row + call.spec.rows}; }

// A request with the rows that its body borrows from.
std::shared_ptr<const Request> share(Request request, std::shared_ptr<Batch::Input> input) {
  const auto both =
      std::make_shared<std::pair<Request, std::shared_ptr<Batch::Input>>>(std::move(request), std::move(input));
  return {both, &both->first};
}

}  // namespace

BatchScorer::BatchScorer(const wire::StreamConfigT& config, Codec& codec, std::span<const Field> outputs,
                         Service& service, std::shared_ptr<StreamContext> context)
    : config_(config),
      codec_(codec),
      outputs_(outputs),
      service_(service),
      context_(std::move(context)),
      model_(*context_->settings().model),
      profile_(*context_->settings().profile),
      messages_(config, context_->settings().credentials.get()) {}

std::size_t BatchScorer::body_cap() const {
  return std::min<std::size_t>(config_.max_batch_bytes, model_.largest_body());
}

bool BatchScorer::prepare(TimePoint now) {
  while (!is_prepared_ && open_calls_ == 0) {
    const std::optional<RelativeTarget> target = codec_.metadata_target();
    const Model::Metadata metadata = target ? model_.metadata(*target, now) : Model::Metadata{};
    is_prepared_ = !target;
    if (metadata.reply) {
      codec_.accept_metadata(*metadata.reply);
    } else if (metadata.should_fetch) {
      const auto request = std::make_shared<Request>(Request{.method = "GET", .target = *target});
      post(std::make_unique<Call>(CallSpec{.caller = context_, .purpose = Purpose::kMetadata, .request = request}));
    } else {
      break;
    }
  }
  return is_prepared_;
}

BatchScorer::Encoded BatchScorer::start(Batch& batch) {
  RowFaults faults;
  screen_required(batch.input()->table, faults);
  codec_.screen(batch.input()->table, faults);
  rows_ += batch.original_rows();
  for (const auto& [row, reason] : faults) {
    count_bad_row(batch, row, {FailureKind::kInvalid, reason});
  }
  check_error_ratio();
  batch.exclude(faults);
  encoded_ = {};
  if (!batch.is_settled()) {
    send(batch, {0, batch.input()->table.rows}, Purpose::kBatch);
  }
  return encoded_;
}

void BatchScorer::send(Batch& batch, Range rows, Purpose purpose, const CallState& state,
                       const std::shared_ptr<const Cause>& cause) {
  std::size_t step = std::max<std::size_t>(codec_.max_rows(), 1);
  for (std::size_t first = rows.begin; first < rows.end;) {
    const Range part{first, first + std::min(step, rows.end - first)};
    Request request = codec_.encode(batch.input()->table, part);
    const std::size_t size = request.body_size();
    if (size > body_cap() && part.size() > 1) {
      // Equal parts, and no more of them than the cap needs.
      const std::size_t parts = (size + body_cap() - 1) / std::max<std::size_t>(body_cap(), 1);
      step = std::max<std::size_t>((part.size() + parts - 1) / parts, 1);
      continue;
    }
    first = part.end;
    if (size > config_.max_batch_bytes) {
      Failure failure{FailureKind::kInvalid, formatted("it takes {} bytes alone, and maxBatchBytes is {}. Raise that.",
                                                       size, config_.max_batch_bytes)};
      if (purpose != Purpose::kSearch) {
        fail_row(batch, part.begin, std::move(failure));
      }
      continue;
    }
    encoded_ = {encoded_.body_bytes + size, encoded_.owned_bytes + request.text.capacity()};
    auto call = std::make_unique<Call>(CallSpec{.caller = context_,
                                                .purpose = purpose,
                                                .request = share(std::move(request), batch.input()),
                                                .batch = batch.id(),
                                                .first_row = part.begin,
                                                .rows = part.size(),
                                                .tuned_rows = batch.tuned_rows},
                                       state);
    call->cause = cause;
    post(std::move(call));
  }
}

void BatchScorer::halve(const Call& call) {
  const Range rows = rows_of(call);
  const std::size_t middle = rows.begin + (rows.size() / 2);
  const CallState state = next_state(call.spec, call.state(), event::Halved{}, {}, {});
  for (const Range half : {Range{rows.begin, middle}, Range{middle, rows.end}}) {
    send(batches_.at(call.spec.batch), half, Purpose::kSplit, state, state.has_failed ? call.cause : nullptr);
  }
}

void BatchScorer::post(CallPtr call) {
  ++open_calls_;
  service_.send(std::move(call));
}

void BatchScorer::receive(CallPtr call, TimePoint now) {
  --open_calls_;
  const bool is_refused = call->state().verdict == Verdict::kRejected || call->state().verdict == Verdict::kBlamed;
  if (call->state().verdict == Verdict::kFailed ||
      (call->spec.purpose == Purpose::kMetadata && call->state().verdict != Verdict::kAnswered)) {
    throw end_at(*call, messages_.of_failed(*call));
  }
  if (call->spec.purpose == Purpose::kMetadata) {
    model_.remember_metadata(call->spec.request->target, std::move(call->attempt.reply));
  } else if (call->state().verdict == Verdict::kAnswered) {
    accept(*call, now);
  } else if (call->spec.purpose == Purpose::kSearch) {
    return;
  } else if (is_refused && codec_.adapt(*call->spec.request, call->spec.rows, call->attempt.reply)) {
    send(batches_.at(call->spec.batch), rows_of(*call), Purpose::kSplit);
  } else if (is_refused) {
    react_to_rejection(std::move(call));
  } else if (call->state().verdict == Verdict::kTooLarge) {
    model_.remember_too_large(call->spec.request->body_size());
    halve(*call);
  } else {
    halve(*call);
  }
}

void BatchScorer::accept(const Call& call, TimePoint now) {
  const CallSpec& spec = call.spec;
  const auto found = batches_.find(spec.batch);
  if (found == batches_.end() || found->second.is_settled()) {
    return;  // A search that its batch has overtaken.
  }
  Batch& batch = found->second;
  RowSink reply(outputs_);
  Usage usage;
  try {
    usage = codec_.decode(call.attempt.reply, batch.input()->table, rows_of(call), reply);
    if (!std::ranges::all_of(reply.columns(), [&](const ColumnBuilder& each) { return each.rows() == spec.rows; })) {
      throw StreamError(FailureKind::kReply, "the reply does not hold one score for each row.");
    }
  } catch (const StreamError& error) {
    throw end_at(call, messages_.of_error(error, &call));
  }
  if (const auto used = static_cast<double>(usage.input_tokens + usage.output_tokens);
      used > 0 && config_.max_tokens_per_minute > 0) {
    service_.correct_cost(used - spec.request->cost);
  }
  // The reply and the scores made from it. A lone row's reply is mostly envelope.
  if (spec.purpose == Purpose::kBatch || profile_.row_reply == 0) {
    const std::size_t bytes =
        std::max(call.attempt.reply.body.size(), reply.columns().front().items().view().values.size());
    profile_.row_reply.store(static_cast<double>(bytes + 1) / static_cast<double>(spec.rows),
                             std::memory_order_relaxed);
  }
  // Each stream renews the known-good row, since models get replaced. One that passed alone is the best evidence.
  if (!std::exchange(has_scored_, true) || (spec.rows == 1 && spec.purpose != Purpose::kBatch)) {
    remember_good_row(batch, rows_of(call));
  }
  if (spec.purpose != Purpose::kSearch) {
    settle_unscored(call, batch, reply, now);
    batch.add_scores(spec.first_row, reply);
  }
}

void BatchScorer::settle_unscored(const Call& call, Batch& batch, const RowSink& reply, TimePoint now) {
  std::vector<Range> retries;
  const auto retry_state = [&] { return next_state(call.spec, call.state(), event::RowsRetried{}, {}, now); };
  for (const auto& [place, why] : reply.unscored()) {
    const std::size_t row = call.spec.first_row + place;
    if (!why.should_retry || retry_state().phase == Phase::kSettled) {
      fail_row(batch, row, messages_.of_error(why.error, &call));
    } else if (!retries.empty() && retries.back().end == row) {
      ++retries.back().end;
    } else {
      retries.push_back({row, row + 1});
    }
  }
  for (const Range rows : retries) {
    send(batch, rows, Purpose::kSplit, retry_state());
  }
}

// A server that infers types may refuse a row with nulls when it stands alone.
void BatchScorer::remember_good_row(const Batch& batch, Range rows) {
  const Table& table = batch.input()->table;
  std::size_t row = rows.begin;
  while (row + 1 < rows.end &&
         std::ranges::any_of(table.columns, [&](const Column& column) { return column.is_null(row); })) {
    ++row;
  }
  Request request = codec_.encode(table, {row, row + 1});
  request.text.append(reinterpret_cast<const char*>(request.borrowed.data()), request.borrowed.size());
  request.borrowed = {};
  profile_.set_known_good(std::make_shared<Request>(std::move(request)));
}

void BatchScorer::react_to_rejection(CallPtr call) {
  Batch& batch = batches_.at(call->spec.batch);
  if (call->state().verdict == Verdict::kBlamed) {
    if (call->attempt.reply.status == 413) {
      model_.forget_too_large();
    }
    fail_row(batch, call->spec.first_row, messages_.of_blamed(*call));
  } else if (!profile_.has_known_good()) {
    search_.hold(std::move(call));
  } else if (call->spec.rows == 1) {
    send(batch, rows_of(*call), Purpose::kSplit);
  } else {
    halve(*call);
  }
}

bool BatchScorer::search(bool has_input) {
  if (!search_.rejected().empty() && profile_.has_known_good()) {
    for (CallPtr& call : search_.release()) {
      react_to_rejection(std::move(call));
    }
  }
  while (!search_.rejected().empty() && open_calls_ == 0) {
    if (const std::optional<GoodRowSearch::Row> next = search_.next()) {
      send(batches_.at(next->batch), {next->row, next->row + 1}, Purpose::kSearch);
    } else if (has_input && search_.rows_tried() < GoodRowSearch::kRowsToTry) {
      return true;
    } else {
      const Call& first =
          **std::ranges::min_element(search_.rejected(), {}, [](const CallPtr& call) { return call->spec.batch; });
      throw end_at(first, messages_.all_rejected(first, search_.rows_tried()));
    }
  }
  return false;
}

void BatchScorer::fail_row(Batch& batch, std::size_t row, Failure failure) {
  count_bad_row(batch, batch.original_row(row), failure);
  batch.add_failure(row, std::move(failure));
}

void BatchScorer::count_bad_row(const Batch& batch, std::size_t original_row, const Failure& failure) {
  if (!config_.keep_failed_rows) {
    throw StreamEnd{failure, static_cast<std::int64_t>(batch.id()), static_cast<std::int32_t>(original_row), true};
  }
  ++bad_rows_;
  last_bad_row_ = failure;
  check_error_ratio();
}

void BatchScorer::check_error_ratio() const {
  if (rows_ >= kRowsToJudgeRatio &&
      static_cast<double>(bad_rows_) > config_.max_error_ratio * static_cast<double>(rows_)) {
    throw StreamEnd{{FailureKind::kErrorRatio,
                     formatted("{} of this task's first {} rows are bad, which is more than maxErrorRatio ({}) allows. "
                               "Mend the rows, or raise that. The last of them: {}",
                               bad_rows_, rows_, config_.max_error_ratio, last_bad_row_.message),
                     last_bad_row_.status}};
  }
}

StreamEnd BatchScorer::end_at(const Call& call, Failure failure) const {
  const auto batch = batches_.find(call.spec.batch);
  if (call.spec.purpose == Purpose::kMetadata || batch == batches_.end()) {
    return {std::move(failure)};
  }
  return {std::move(failure), static_cast<std::int64_t>(call.spec.batch),
          static_cast<std::int32_t>(batch->second.original_row(call.spec.first_row))};
}

}  // namespace sluice
