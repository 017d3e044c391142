#include "scoring.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace sluice {
namespace {

// Below this a few bad rows in a run would look like a high share.
constexpr std::size_t kRowsToJudgeRatio = 1000;

Range rows_of(const Call& call) { return {call.first_row, call.first_row + call.rows}; }

// A request with the rows that its body borrows from.
std::shared_ptr<const Request> share(Request request, std::shared_ptr<Batch::Input> input) {
  const auto both =
      std::make_shared<std::pair<Request, std::shared_ptr<Batch::Input>>>(std::move(request), std::move(input));
  return {both, &both->first};
}

}  // namespace

Scoring::Scoring(const wire::StreamConfigT& config, Codec& codec, std::span<const Field> outputs, Service& service,
                 std::shared_ptr<Mailbox> mailbox)
    : config_(config),
      codec_(codec),
      outputs_(outputs),
      service_(service),
      mailbox_(std::move(mailbox)),
      model_(*mailbox_->settings().model),
      experience_(*mailbox_->settings().experience),
      wording_(config, mailbox_->settings().credentials.get()) {}

std::size_t Scoring::body_cap() const { return std::min<std::size_t>(config_.max_batch_bytes, model_.largest_body()); }

// A header may choose the model, and what one credential may not read another may.
std::string Scoring::metadata_key(const std::string& target) const {
  const Credentials* credentials = mailbox_->settings().credentials.get();
  return credentials != nullptr ? credentials->identity() + target : target;
}

bool Scoring::prepare(TimePoint now) {
  while (!is_prepared_ && open_calls_ == 0) {
    const std::optional<std::string> target = codec_.metadata_target();
    const Model::Metadata metadata = target ? model_.metadata(metadata_key(*target), now) : Model::Metadata{};
    is_prepared_ = !target;
    if (metadata.reply) {
      codec_.accept_metadata(*metadata.reply);
    } else if (metadata.should_fetch) {
      auto call = std::make_unique<Call>();
      call->purpose = Purpose::kMetadata;
      call->metadata_target = *target;
      call->request = std::make_shared<Request>(Request{.method = "GET"});
      post(std::move(call));
    } else {
      break;
    }
  }
  return is_prepared_;
}

Scoring::Encoded Scoring::start(Batch& batch) {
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

void Scoring::send(Batch& batch, Range rows, Purpose purpose, const Call* parent) {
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
      Failure failure{
          FailureKind::kInvalid,
          fmt::format("it takes {} bytes alone, and maxBatchBytes is {}. Raise that.", size, config_.max_batch_bytes)};
      if (purpose != Purpose::kScout) {
        count_bad_row(batch, batch.original_row(part.begin), failure);
        batch.add_failure(part.begin, std::move(failure));
      }
      continue;
    }
    encoded_ = {encoded_.body_bytes + size, encoded_.owned_bytes + request.text.capacity()};
    auto call = std::make_unique<Call>();
    call->purpose = purpose;
    call->batch = batch.id();
    call->first_row = part.begin;
    call->rows = part.size();
    call->tuned_rows = batch.tuned_rows;
    call->request = share(std::move(request), batch.input());
    if (parent != nullptr) {
      call->attempts = parent->attempts;
      call->started = parent->started;
      call->cause = parent->cause;
    }
    post(std::move(call));
  }
}

// The halves of a `parent` share its deadline. Others have their own, since each is a step towards the bad rows.
void Scoring::halve(const Call& call, const Call* parent) {
  const Range rows = rows_of(call);
  const std::size_t middle = rows.begin + (rows.size() / 2);
  send(batches_.at(call.batch), {rows.begin, middle}, Purpose::kPiece, parent);
  send(batches_.at(call.batch), {middle, rows.end}, Purpose::kPiece, parent);
}

void Scoring::post(CallPtr call) {
  call->caller = mailbox_;
  ++open_calls_;
  service_.send(std::move(call));
}

void Scoring::receive(CallPtr call) {
  --open_calls_;
  const bool is_refused = call->verdict == Verdict::kRejected || call->verdict == Verdict::kBlamed;
  if (call->verdict == Verdict::kFailed ||
      (call->purpose == Purpose::kMetadata && call->verdict != Verdict::kAnswered)) {
    throw end_at(*call, wording_.of_failed(*call));
  }
  if (call->purpose == Purpose::kMetadata) {
    model_.remember_metadata(metadata_key(call->metadata_target), std::move(call->reply));
  } else if (call->verdict == Verdict::kAnswered) {
    accept(*call);
  } else if (call->purpose == Purpose::kScout) {
    return;
  } else if (is_refused && codec_.adapt(*call->request, call->rows, call->reply)) {
    send(batches_.at(call->batch), rows_of(*call), Purpose::kPiece);
  } else if (is_refused) {
    react_to_rejection(std::move(call));
  } else if (call->verdict == Verdict::kTooLarge) {
    model_.remember_too_large(call->request->body_size());
    halve(*call);
  } else {
    halve(*call, call.get());
  }
}

void Scoring::accept(const Call& call) {
  std::vector<ColumnBuilder> columns(outputs_.begin(), outputs_.end());
  try {
    codec_.decode(call.reply, call.rows, columns);
    if (!std::ranges::all_of(columns, [&](const ColumnBuilder& column) { return column.rows() == call.rows; })) {
      throw StreamError(FailureKind::kReply, "the reply does not hold one score for each row.");
    }
  } catch (const StreamError& error) {
    throw end_at(call, wording_.of_error(error, &call));
  }
  // The reply and the scores made from it. A lone row's reply is mostly envelope.
  if (call.purpose == Purpose::kBatch || experience_.row_reply == 0) {
    const std::size_t bytes = std::max(call.reply.body.size(), columns.front().view().values.size());
    experience_.row_reply.store(static_cast<double>(bytes + 1) / static_cast<double>(call.rows),
                                std::memory_order_relaxed);
  }
  const auto batch = batches_.find(call.batch);
  if (batch == batches_.end() || batch->second.is_settled()) {
    return;  // A scout that its batch has overtaken.
  }
  // Each stream renews the known-good row, since models get replaced. One that passed alone is the best evidence.
  if (!std::exchange(has_scored_, true) || (call.rows == 1 && call.purpose != Purpose::kBatch)) {
    remember_good_row(batch->second, rows_of(call));
  }
  if (call.purpose != Purpose::kScout) {
    batch->second.add_scores(call.first_row, std::move(columns));
  }
}

// A server that infers types may refuse a row with nulls when it stands alone.
void Scoring::remember_good_row(const Batch& batch, Range rows) {
  const Table& table = batch.input()->table;
  std::size_t row = rows.begin;
  while (row + 1 < rows.end &&
         std::ranges::any_of(table.columns, [&](const Column& column) { return column.is_null_row(row); })) {
    ++row;
  }
  Request request = codec_.encode(table, {row, row + 1});
  request.text.append(reinterpret_cast<const char*>(request.borrowed.data()), request.borrowed.size());
  request.borrowed = {};
  experience_.set_known_good(std::make_shared<Request>(std::move(request)));
}

void Scoring::react_to_rejection(CallPtr call) {
  Batch& batch = batches_.at(call->batch);
  if (call->verdict == Verdict::kBlamed) {
    if (call->reply.status == 413) {
      model_.forget_too_large();
    }
    Failure failure = wording_.of_blamed(*call);
    count_bad_row(batch, batch.original_row(call->first_row), failure);
    batch.add_failure(call->first_row, std::move(failure));
  } else if (!experience_.known_good()) {
    scouting_.hold(std::move(call));
  } else if (call->rows == 1) {
    send(batch, rows_of(*call), Purpose::kPiece);
  } else {
    halve(*call);
  }
}

bool Scoring::scout(bool has_input) {
  if (!scouting_.rejected().empty() && experience_.known_good()) {
    for (CallPtr& call : scouting_.release()) {
      react_to_rejection(std::move(call));
    }
  }
  while (!scouting_.rejected().empty() && open_calls_ == 0) {
    if (const std::optional<Scouting::Row> next = scouting_.next()) {
      send(batches_.at(next->batch), {next->row, next->row + 1}, Purpose::kScout);
    } else if (has_input && scouting_.rows_tried() < Scouting::kRowsToTry) {
      return true;
    } else {
      const Call& first = **std::ranges::min_element(scouting_.rejected(), {}, &Call::batch);
      throw end_at(first, wording_.of_hopeless(first, scouting_.rows_tried()));
    }
  }
  return false;
}

void Scoring::count_bad_row(const Batch& batch, std::size_t original_row, const Failure& failure) {
  if (!config_.keep_failed_rows) {
    throw StreamEnd{failure, static_cast<std::int64_t>(batch.id()), static_cast<std::int32_t>(original_row), true};
  }
  ++bad_rows_;
  last_bad_row_ = failure;
  check_error_ratio();
}

void Scoring::check_error_ratio() const {
  if (rows_ >= kRowsToJudgeRatio &&
      static_cast<double>(bad_rows_) > config_.max_error_ratio * static_cast<double>(rows_)) {
    throw StreamEnd{
        {FailureKind::kErrorRatio,
         fmt::format("{} of this task's first {} rows are bad, which is more than maxErrorRatio ({}) allows. "
                     "Mend the rows, or raise that. The last of them: {}",
                     bad_rows_, rows_, config_.max_error_ratio, last_bad_row_.message),
         last_bad_row_.status}};
  }
}

StreamEnd Scoring::end_at(const Call& call, Failure failure) const {
  const auto batch = batches_.find(call.batch);
  if (call.purpose == Purpose::kMetadata || batch == batches_.end()) {
    return {std::move(failure)};
  }
  return {std::move(failure), static_cast<std::int64_t>(call.batch),
          static_cast<std::int32_t>(batch->second.original_row(call.first_row))};
}

}  // namespace sluice
