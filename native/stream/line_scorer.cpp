#include "line_scorer.hpp"

#include <stdexcept>
#include <utility>

#include "format.hpp"
#include "reply_conditions.hpp"

namespace sluice {
namespace {

constexpr Demand kBlock{.rows = 256, .bytes = std::size_t{4} << 20U, .request_rows = 1};

// The columns that follow the features, and those of a request.
enum ReplyColumn : std::uint8_t { kStatus, kAttempts, kReplyBody, kReplyColumns };
enum RequestColumn : std::uint8_t { kBody, kHeaders, kLikelyInput, kMostTokens, kMostCost, kRequestColumns };

// The parts of a form. Cache folders hold it, so docs/cache-format.md fixes them.
constexpr std::uint32_t kFormsOfEach = 16;
constexpr std::uint32_t kOtherForm = 256;
constexpr std::uint32_t kRefusesMarks = 512;

std::shared_ptr<Adaptations> adaptations_of(const wire::LinesT& lines) {
  auto known = std::make_shared<Adaptations>();
  known->schema_form = lines.form % kFormsOfEach;
  known->cap_form = lines.form / kFormsOfEach % kFormsOfEach;
  known->needs_other_form = (lines.form & kOtherForm) != 0;
  known->prompt_cache.refuses_marks = (lines.form & kRefusesMarks) != 0;
  known->prompt_cache.bills_writes = lines.bills_cache_writes;
  // No reply comes in time for a probe or a trial.
  known->prompt_cache.has_reply = true;
  known->prompt_cache.takes_marks = true;
  return known;
}

std::span<const Field> features_in(const StreamSetup& setup) {
  const bool reads = setup.config.lines->reads;
  if (reads ? setup.inputs.size() <= kReplyColumns : setup.outputs.size() != kRequestColumns) {
    throw std::invalid_argument("the columns are not those of lines");
  }
  return std::span(setup.inputs).first(setup.inputs.size() - (reads ? std::size_t{kReplyColumns} : 0));
}

}  // namespace

LineScorer::LineScorer(const StreamSetup& setup, CodecFactory* make_codec, std::span<const std::string> targets,
                       const FailureMessages& messages, UsageMeter& meter)
    : setup_(setup),
      lines_(*setup.config.lines),
      messages_(messages),
      meter_(meter),
      inputs_(features_in(setup)),
      answers_(read_fields(lines_.answers)),
      learned_(adaptations_of(lines_)),
      encoder_(make_codec({*setup.config.protocol, inputs_, answers_, targets, adaptations_of(lines_)})),
      decoder_(make_codec({*setup.config.protocol, inputs_, answers_, targets, learned_})),
      errors_(setup.context->errors),
      missing_rows_(setup.config, *encoder_),
      blocks_(setup),
      sink_(setup.outputs) {
  errors_.put_first(decoder_->status_rules(), decoder_->data_test());
}

std::uint32_t LineScorer::line_form() const {
  return learned_->schema_form + (kFormsOfEach * learned_->cap_form) + (learned_->needs_other_form ? kOtherForm : 0) +
         (learned_->prompt_cache.refuses_marks ? kRefusesMarks : 0);
}

Demand LineScorer::demand(bool has_input, TimePoint /*now*/) {
  return has_input && blocks_.requests() == 0 ? kBlock : Demand{};
}

Table LineScorer::features_of(const Table& table) const {
  const auto columns = std::span(table.columns).first(inputs_.size());
  return {table.rows, {columns.begin(), columns.end()}};
}

void LineScorer::submit(Block::Input input, const wire::Batch& description, std::size_t /*request_rows*/,
                        TimePoint now) {
  Block& block =
      blocks_.open({.cached_rows = description.cached_rows(), .read_at = now, .has_details = setup_.config.details},
                   std::move(input));
  RowFaults faults;
  std::vector<std::uint32_t> skipped = missing_rows_.screen_all(features_of(block.input()->table), faults);
  blocks_.arrange(block, faults, std::move(skipped), std::nullopt);
  const Table features = block.is_settled() ? Table{} : features_of(block.input()->table);
  for (std::size_t row = 0; row < features.rows; ++row) {
    Call call({.caller = setup_.context, .block = block.id(), .first_row = row, .rows = 1});
    encoder_->encode(features, rows_of(call), call.request);
    call.spec.cost = call.request.cost;
    sink_.restart();
    std::optional<Failure> failure;
    if (const std::size_t bytes = call.request.body_size(); bytes > lines_.most_bytes) {
      failure = {FailureKind::kInvalid,
                 formatted("it takes {} bytes alone, and a batch holds {}. Send less for each row.", bytes,
                           lines_.most_bytes)};
    } else {
      failure = lines_.reads ? read(call, block, features, now) : write(call);
    }
    failure ? blocks_.fail_rows(block, rows_of(call), *failure) : blocks_.add_scores(call, sink_);
  }
}

std::optional<Failure> LineScorer::write(const Call& call) {
  const Request& request = call.request;
  const Prices& prices = setup_.context->settings().prices;
  const std::span<ColumnBuilder> out = sink_.columns();
  out[kBody].push_text(request.text);
  out[kHeaders].push_text(request.headers.lines());
  out[kLikelyInput].push(request.cost.input);
  out[kMostTokens].push(request.most_cost.total());
  out[kMostCost].push(prices.most_for(request.most_cost) * (1 - prices.discount));
  return std::nullopt;
}

std::optional<Failure> LineScorer::read(Call& call, Block& block, const Table& features, TimePoint now) {
  using enum AttemptOutcome;
  const std::span<const Column> own = std::span(block.input()->table.columns).last(kReplyColumns);
  const std::size_t row = call.spec.first_row;
  if (own[kStatus].is_null(row)) {
    throw blocks_.end_at(call, {FailureKind::kClosed,
                                "its answer left the cache while the query ran, as it does after forget. Score it "
                                "again."});
  }
  Exchange& exchange = call.attempt.exchange;
  exchange.address = &address_;
  exchange.reply.status = static_cast<unsigned>(own[kStatus].number<std::int32_t>(row));
  exchange.reply.body = own[kReplyBody].text(row);
  const bool has_reply = exchange.reply.status != 0;
  const Judgement judgement = has_reply ? judge(exchange, errors_, {.now = now}) : Judgement{};
  if (block.details) {
    block.details->note_line(judgement.status, own[kAttempts].number<std::int32_t>(row), block.original_row(row));
  }
  if (!has_reply) {
    return Failure{FailureKind::kReply, exchange.reply.body};
  }
  if (judgement.outcome == kSuccess) {
    return decode(call, block, features);
  }
  call.cause = std::make_shared<Cause>(cause_of(exchange, judgement));
  const bool is_adapted = is_refusal(judgement.outcome) && decoder_->adapt(call.request, 1, exchange.reply);
  if (!is_adapted && judgement.outcome == kFinal) {
    return messages_.of_failed(call);
  }
  Failure failure = messages_.of_blamed(call);
  failure.may_pass =
      is_adapted || !is_refusal(judgement.outcome) || (judgement.outcome == kRejection && judgement.status >= 500);
  return failure;
}

std::optional<Failure> LineScorer::decode(const Call& call, Block& block, const Table& features) {
  const Reply& reply = call.attempt.exchange.reply;
  std::optional<RowSink::Unscored> unscored;
  Usage usage;
  try {
    if (const std::optional<MetCondition> met = condition_met_by(reply, *setup_.config.protocol)) {
      const std::string why = formatted("it meets {} ({}).", met->asks_again ? "retryWhen" : "errorWhen", met->text);
      unscored = {{FailureKind::kReply, why}, met->asks_again};
      usage = decoder_->usage_of_unread(reply);
    } else {
      usage = decoder_->decode(reply, features, rows_of(call), sink_);
      if (!sink_.unscored().empty()) {
        unscored = sink_.unscored().begin()->second;
      }
    }
  } catch (const StreamError& error) {
    // The other lines are paid for, so not even a wrong option may keep them from being read.
    unscored = {{FailureKind::kReply, error.what(), error.server_text()}};
    usage = decoder_->usage_of_unread(reply);
  }
  usage.is_discounted = true;
  const std::optional<double> cost = meter_.count(usage, call);
  if (block.details) {
    block.details->note_usage(usage, cost, block, rows_of(call));
  }
  if (!unscored) {
    return std::nullopt;
  }
  Failure failure = messages_.of_error(unscored->error, &call);
  failure.may_pass = unscored->should_retry;
  return failure;
}

TakenRows LineScorer::take_result(flatbuffers::FlatBufferBuilder& out, TimePoint now) {
  Block* block = blocks_.ready(now);
  return block != nullptr ? blocks_.take(*block, out) : TakenRows();
}

}  // namespace sluice
