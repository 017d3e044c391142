#include "batch_scorer.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "content_coding.hpp"
#include "format.hpp"
#include "outcome.hpp"
#include "reply_conditions.hpp"
#include "rows_in_doubt.hpp"
#include "sigv4.hpp"

namespace sluice {
namespace {

// Where a request is one row anyway, maxBatchBytes has no batch to limit.
constexpr std::size_t kMostRowBytes = std::size_t{256} << 20U;
// A request reserves several times what it will cost, and must still fit when little of its budget is left.
constexpr double kLeastRequestsInBudget = 32;

// A request with the rows that its body borrows from.
std::shared_ptr<const Request> share(Request&& request, std::shared_ptr<Batch::Input> input) {
  const auto both =
      std::make_shared<std::pair<Request, std::shared_ptr<Batch::Input>>>(std::move(request), std::move(input));
  return {both, &both->first};
}

// The first of `rows`, and those after it that may share its request.
Range first_group(const Table& table, Range rows, std::optional<std::size_t> grouping) {
  for (std::size_t row = rows.begin + 1; grouping && row < rows.end; ++row) {
    if (table.columns[*grouping].text(row) != table.columns[*grouping].text(rows.begin)) {
      return {rows.begin, row};
    }
  }
  return rows;
}

}  // namespace

BatchScorer::BatchScorer(const wire::StreamConfigT& config, Codec& codec, std::span<const Field> outputs,
                         Service& service, std::shared_ptr<StreamContext> context, Sampler& sampler)
    : config_(config),
      codec_(codec),
      outputs_(outputs),
      service_(service),
      context_(std::move(context)),
      sampler_(sampler),
      model_(*context_->settings().model),
      profile_(*context_->settings().profile),
      messages_(config, context_->settings().credentials.get()),
      missing_rows_(config, codec),
      bad_rows_(config),
      meter_(service, context_) {}

std::size_t BatchScorer::body_cap() const {
  return std::min<std::size_t>(config_.max_batch_bytes, model_.body_limit.bytes());
}

bool BatchScorer::prepare(TimePoint now) {
  while (!is_prepared_ && open_calls_ == 0) {
    const std::optional<RelativeTarget> target = codec_.metadata_target();
    const Model::Metadata metadata = target ? model_.metadata(*target, now) : Model::Metadata{};
    is_prepared_ = !target;
    sends_single_rows_ = codec_.max_rows() == 1;
    if (metadata.reply) {
      codec_.accept_metadata(*metadata.reply);
    } else if (metadata.should_fetch) {
      const auto request = std::make_shared<Request>(Request{.method = "GET", .target = *target});
      make_ready(*request);
      post(std::make_unique<Call>(CallSpec{.caller = context_, .purpose = Purpose::kMetadata, .request = request}));
    } else {
      break;
    }
  }
  return is_prepared_;
}

BatchScorer::Encoded BatchScorer::start(Batch& batch, const wire::Batch& description) {
  RowFaults faults;
  screen_required(batch.input()->table, faults);
  std::vector<std::uint32_t> skipped = missing_rows_.screen(batch.input()->table, faults);
  codec_.screen(batch.input()->table, faults);
  for (const std::size_t row : skipped) {
    faults.erase(row);
  }
  batch.cached_rows = description.cached_rows();
  // Stored answers show that the scorer is right, where only the rows that failed before are left to send.
  if (batch.cached_rows > 0) {
    profile_.has_scored = true;
  }
  for (const auto& [row, reason] : faults) {
    bad_rows_.on_bad_row(batch.id(), row, {FailureKind::kInvalid, reason});
  }
  if (config_.details) {
    details_.emplace(batch.id(), batch.original_rows());
  }
  batch.arrange(faults, std::move(skipped), codec_.grouping_column());
  bad_rows_.check_with(batches_.begin()->second);
  encoded_ = {};
  if (!batch.is_settled()) {
    send(batch, {0, batch.input()->table.rows}, Purpose::kBatch);
  }
  return encoded_;
}

void BatchScorer::send(Batch& batch, Range rows, Purpose purpose, const CallState& state,
                       const std::shared_ptr<const Cause>& cause) {
  const std::size_t most_rows = std::max<std::size_t>(codec_.max_rows(), 1);
  const std::size_t most_bytes = std::max<std::size_t>(config_.max_batch_bytes, sends_single_rows_ ? kMostRowBytes : 0);
  std::size_t step = most_rows;
  for (std::size_t first = rows.begin; first < rows.end;) {
    const Range part =
        first_group(batch.input()->table, {first, first + std::min(step, rows.end - first)}, codec_.grouping_column());
    Request request = codec_.encode(batch.input()->table, part);
    const std::size_t size = request.body_size();
    const std::size_t weight = weight_of(request);
    if (weight > body_cap() && part.size() > 1) {
      // Equal parts, and no more of them than the cap needs.
      const std::size_t parts = (weight + body_cap() - 1) / std::max<std::size_t>(body_cap(), 1);
      step = std::max<std::size_t>((part.size() + parts - 1) / parts, 1);
      continue;
    }
    first = part.end;
    // The long rows that made the step small may be behind.
    if (weight > body_cap() || weight < body_cap() / 2) {
      step = weight > body_cap() ? most_rows
                                 : std::min(most_rows, part.size() * (body_cap() / std::max<std::size_t>(weight, 1)));
    }
    if (size > most_bytes) {
      const char* limit = most_bytes == config_.max_batch_bytes ? "maxBatchBytes" : "the limit for one row";
      const char* cure = most_bytes == config_.max_batch_bytes ? "Raise that." : "Send less for each row.";
      fail_rows(batch, part,
                {FailureKind::kInvalid,
                 formatted("it takes {} bytes alone, and {} is {}. {}", size, limit, most_bytes, cure)});
      continue;
    }
    const auto reply_bytes = static_cast<std::size_t>(batch.row_reply_charge * static_cast<double>(part.size()));
    make_ready(request);
    encoded_ = {encoded_.body_bytes + size, encoded_.owned_bytes + request.text.capacity() + request.compressed.size()};
    const Tokens cost = profile_.expected_cost(request.cost);
    auto call = std::make_unique<Call>(CallSpec{.caller = context_,
                                                .purpose = purpose,
                                                .request = share(std::move(request), batch.input()),
                                                .batch = batch.id(),
                                                .first_row = part.begin,
                                                .rows = part.size(),
                                                .tuned_rows = batch.tuned_rows,
                                                .reply_bytes = reply_bytes,
                                                .cost = cost},
                                       state);
    call->cause = cause;
    post(std::move(call));
  }
}

std::size_t BatchScorer::weight_of(const Request& request) const {
  const double share = config_.budget_tokens > 0 ? request.most_cost.input / config_.budget_tokens : 0;
  return std::max(request.body_size(), static_cast<std::size_t>(std::min(share, 1.0) * kLeastRequestsInBudget *
                                                                static_cast<double>(body_cap())));
}

void BatchScorer::make_ready(Request& request) const {
  if (config_.gzip_requests) {
    compress(request);
  }
  if (const auto& credentials = context_->settings().credentials; credentials && credentials->signs()) {
    request.body_hash = sha256(request.sent_parts());
  }
}

void BatchScorer::post(CallPtr call) {
  if (sampler_.takes_request(call->spec)) {
    throw StreamEnd{{FailureKind::kClosed, "its first request was only to be shown."}};
  }
  ++open_calls_;
  service_.send(std::move(call));
}

const Batch* BatchScorer::receive(CallPtr call, TimePoint now) {
  --open_calls_;
  sampler_.note_reply(*call);
  const Verdict verdict = call->state().verdict;
  if (verdict == Verdict::kFailed) {
    throw end_at(*call, messages_.of_failed(*call));
  }
  if (call->spec.purpose == Purpose::kMetadata) {
    if (call->attempt.reply.ok()) {
      decode_content(call->attempt.reply, config_.max_reply_bytes);
    }
    model_.remember_metadata(call->spec.request->target, std::move(call->attempt.reply));
    return nullptr;
  }
  Batch& batch = batches_.at(call->spec.batch);
  if (config_.details) {
    details_.at(batch.id()).note_call(*call, batch);
  }
  if (can_wait_to_split(*call)) {
    const std::pair place(batch.id(), call->spec.first_row);
    unsplit_.emplace(place, std::move(call));
  } else {
    verdict == Verdict::kAnswered ? accept(*call, batch, now) : react_to_failure(*call, batch);
  }
  split_the_earliest();
  if (batch.is_settled()) {
    learn_body_limit(batch);
  }
  return &batch;
}

void BatchScorer::accept(Call& call, Batch& batch, TimePoint now) {
  const CallSpec& spec = call.spec;
  RowSink reply(outputs_);
  Usage usage;
  try {
    if (call.attempt.reply.ok()) {
      decode_content(call.attempt.reply, config_.max_reply_bytes);
    }
    if (is_pending(call, batch, now)) {
      return;
    }
    usage = codec_.decode(call.attempt.reply, batch.input()->table, rows_of(call), reply);
    if (!std::ranges::all_of(reply.columns(), [&](const ColumnBuilder& each) { return each.rows() == spec.rows; })) {
      throw StreamError(FailureKind::kReply, "the reply does not hold one score for each row.");
    }
  } catch (const RowsInDoubt& doubt) {
    count_usage(codec_.usage_of_unread(call.attempt.reply), call, batch);
    const Failure failure = messages_.of_error(doubt, &call);
    if (spec.rows == 1) {
      return fail_rows(batch, rows_of(call), failure);
    }
    return doubt.later() == RowsInDoubt::Later::kSmaller ? halve(call, &failure) : send_halves(call, &failure);
  } catch (const StreamError& error) {
    count_usage(codec_.usage_of_unread(call.attempt.reply), call, batch);
    const Failure failure = messages_.of_error(error, &call);
    // A first reply that cannot be read is most likely the options' fault, and says most while it is whole.
    if (error.kind() != FailureKind::kReply || (!config_.keep_failed_rows && !has_scored_)) {
      throw end_at(call, failure);
    }
    return spec.rows == 1 ? fail_rows(batch, rows_of(call), failure) : halve(call, &failure);
  }
  count_usage(usage, call, batch);
  // The reply and the scores made from it. A lone row's reply is mostly envelope.
  if (spec.purpose == Purpose::kBatch || profile_.row_reply == 0) {
    const std::size_t bytes = std::max(call.attempt.reply.body.size(), reply.columns().front().bytes());
    profile_.row_reply.store(static_cast<double>(bytes + 1) / static_cast<double>(spec.rows),
                             std::memory_order_relaxed);
  }
  model_.body_limit.on_passed(spec.request->body_size());
  has_scored_ = true;
  take_scores(call, batch, reply, now);
}

bool BatchScorer::is_pending(const Call& call, Batch& batch, TimePoint now) {
  const std::optional<MetCondition> met = condition_met_by(call.attempt.reply, *config_.protocol);
  if (!met) {
    return false;
  }
  if (!met->asks_again) {
    throw StreamError(FailureKind::kReply, formatted("it meets errorWhen ({}).", met->text));
  }
  count_usage(codec_.usage_of_unread(call.attempt.reply), call, batch);
  const event::Pending pending{retry_after(call.attempt.reply, std::chrono::system_clock::now())};
  const CallState again = next_state(call.spec, call.state(), pending, {}, now);
  if (again.phase != Phase::kSettled) {
    send(batch, rows_of(call), Purpose::kSplit, again);
    return true;
  }
  const StreamError overdue(FailureKind::kReply, formatted("it still meets retryWhen ({}) at the end of retryDeadline "
                                                           "or maxAttempts. Raise that to wait longer.",
                                                           met->text));
  fail_rows(batch, rows_of(call), messages_.of_error(overdue, &call));
  return true;
}

void BatchScorer::count_usage(const Usage& stated, const Call& call, const Batch& batch) {
  const Usage usage = meter_.count(stated, call);
  if (config_.details) {
    details_.at(batch.id()).note_usage(usage, batch, rows_of(call));
  }
}

std::optional<ColumnBuilder> BatchScorer::take_details(const Batch& batch) {
  const auto details = details_.extract(batch.id());
  return details ? std::optional(details.mapped().column()) : std::nullopt;
}

void BatchScorer::take_scores(const Call& call, Batch& batch, RowSink& reply, TimePoint now) {
  std::vector<Range> retries;
  const auto retry_state = [&] { return next_state(call.spec, call.state(), event::RowsRetried{}, {}, now); };
  for (const auto& [place, why] : reply.unscored()) {
    const std::size_t row = call.spec.first_row + place;
    if (!why.should_retry || (why.only_once && call.state().row_retries > 0) ||
        retry_state().phase == Phase::kSettled) {
      fail_rows(batch, {row, row + 1}, messages_.of_error(why.error, &call));
    } else if (!retries.empty() && retries.back().end == row) {
      ++retries.back().end;
    } else {
      retries.push_back({row, row + 1});
    }
  }
  for (const Range rows : retries) {
    send(batch, rows, Purpose::kSplit, retry_state());
  }
  batch.add_scores(call.spec.first_row, reply);
}

void BatchScorer::retire(const Batch& batch) {
  bad_rows_.add(batch);
  batches_.erase(batch.id());
}

void BatchScorer::fail_rows(Batch& batch, Range rows, const Failure& failure) {
  for (std::size_t row = rows.begin; row < rows.end; ++row) {
    bad_rows_.on_bad_row(batch.id(), batch.original_row(row), failure);
    batch.add_failure(row, failure);
  }
  bad_rows_.check_with(batches_.begin()->second);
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
