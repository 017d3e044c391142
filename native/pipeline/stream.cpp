#include "stream.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "column_io.hpp"

namespace sluice {
namespace {

using namespace std::chrono_literals;

// Nothing wakes a stream whose metadata another one is fetching.
constexpr Duration kMetadataPoll = 5ms;
// Calls, maps and the like, for each batch.
constexpr std::size_t kBatchOverhead = 1024;

std::size_t scaled(std::size_t rows, double row_bytes) {
  return static_cast<std::size_t>(static_cast<double>(rows) * row_bytes);
}

}  // namespace

Stream::Stream(wire::StreamConfigT config, CodecFactory* make_codec, Network& network, Memory& memory,
               std::shared_ptr<Service> service, std::shared_ptr<StreamContext> context)
    : config_(std::move(config)),
      network_(network),
      memory_(memory),
      service_(std::move(service)),
      context_(std::move(context)),
      inputs_(read_fields(config_.inputs)),
      outputs_(read_fields(config_.outputs)),
      sampler_(config_, credentials().get()) {
  for (const auto& url : config_.service->urls) {
    targets_.push_back(url->target);
  }
  service_->join(context_);
  guard([&] {
    codec_ = make_codec({*config_.protocol, inputs_, outputs_, targets_, context_->settings().profile->adaptations});
    context_->status_rules = codec_->status_rules();
    context_->is_data = codec_->data_test();
    scorer_.emplace(config_, *codec_, outputs_, *service_, context_, sampler_);
  });
}

Stream::~Stream() {
  memory_.held -= held_bytes_;
  try {
    cancel({FailureKind::kClosed, {}});
  } catch (...) {
    // Out of memory. The calls in flight end by themselves.
  }
}

void Stream::cancel(Failure reason) {
  context_->completions().close(std::move(reason));
  if (credentials()) {
    credentials()->close();
  }
  service_->leave(context_);
}

template <typename Work>
void Stream::guard(const Work& work) {
  try {
    if (!end_) {
      work();
    }
  } catch (StreamEnd& reason) {
    end(std::move(reason));
  } catch (const StreamError& error) {
    end({FailureMessages(config_, credentials().get()).of_error(error, nullptr)});
  } catch (const std::exception& error) {
    end({{FailureKind::kInternal, std::string("the engine failed: ") + error.what()}});
  }
}

void Stream::end(StreamEnd reason) {
  if (reason.failure.kind != FailureKind::kClosed) {
    context_->settings().model->forget_metadata();
  }
  end_ = std::move(reason);
  cancel(end_->failure);
  demand_ = {};
  completed_.clear();
  used_tokens_ = scorer_ ? scorer_->used_tokens() : used_tokens_;
  scorer_.reset();
  memory_.held -= std::exchange(held_bytes_, 0);
}

std::span<std::byte> Stream::lend(std::size_t capacity, std::size_t keep) {
  if (keep > capacity || keep > lent_.bytes().size()) {
    throw std::invalid_argument("more bytes are to be kept than were lent");
  }
  BufferPool::Buffer larger = memory_.buffers.take(capacity);
  std::ranges::copy(lent_.bytes().first(keep), larger.bytes().begin());
  lent_ = std::move(larger);
  return lent_.bytes();
}

void Stream::submit(const wire::Batch& description) {
  Table table = view_table(description, inputs_, lent_.bytes());
  if (!end_ && demand_.rows == 0) {
    throw std::invalid_argument("a batch was submitted without demand");
  }
  demand_ = {};
  const TimePoint start = network_.now();
  guard([&] {
    const std::size_t rows = table.rows;
    const std::size_t input_bytes = lent_.bytes().size() + description.kept_bytes();
    const std::uint64_t id = submitted_++;
    Batch& batch = scorer_->batches().try_emplace(id, id, std::move(lent_), std::move(table)).first->second;
    batch.tuned_rows = tuned_rows_;
    batch.row_reply_charge = context_->settings().profile->row_reply;
    rows_read_ += rows;
    const BatchScorer::Encoded encoded = scorer_->start(batch, description);
    if (!batch.is_settled() && context_->batches_wanted.load(std::memory_order_relaxed) > 0) {
      --context_->batches_wanted;
    }
    const std::size_t reply_bytes = scaled(rows, batch.row_reply_charge);
    charge(batch, input_bytes + encoded.owned_bytes + reply_bytes + kBatchOverhead);
    // A batch without rows keeps the place of rows that the JVM does not send.
    if (rows > 0) {
      row_memory_ = static_cast<double>(batch.charge) / static_cast<double>(rows);
    }
    if (encoded.body_bytes > 0) {
      // Text varies in length, and a body just over the cap is encoded twice.
      const double margin = encoded.owned_bytes > encoded.body_bytes / 2 ? 1.03 : 1;
      row_body_ = margin * static_cast<double>(encoded.body_bytes) / static_cast<double>(rows);
    }
  });
  encode_time_ += network_.now() - start;
  if (service_->is_wake_pending()) {
    network_.help();
  }
}

void Stream::charge(Batch& batch, std::size_t bytes) {
  const std::size_t change = bytes - std::exchange(batch.charge, bytes);
  held_bytes_ += change;
  memory_.held += change;
}

std::span<std::uint8_t> Stream::next(bool has_input, Duration longest) {
  for (;;) {
    guard([&] { poll(has_input); });
    if (end_ || demand_.rows > 0 || settled_batch() != nullptr) {
      break;
    }
    service_->flush();
    if (longest <= Duration{}) {
      break;
    }
    const TimePoint start = network_.now();
    network_.await([this](Duration time) { return context_->completions().wait(time); },
                   is_prepared_ ? longest : std::min(longest, kMetadataPoll));
    const Duration waited = network_.now() - start;
    wait_time_ += waited;
    longest -= waited;
  }
  write_step();
  return step_.GetBufferSpan();
}

void Stream::poll(bool has_input) {
  if (std::optional<Failure> reason = context_->completions().collect(completed_)) {
    throw StreamEnd{std::move(*reason)};
  }
  if (!completed_.empty()) {
    const TimePoint start = network_.now();
    for (CallPtr& call : completed_) {
      const Batch* answered = scorer_->receive(std::move(call), start);
      if (answered != nullptr && answered->score_bytes() > answered->charge) {
        charge(scorer_->batches().at(answered->id()), answered->score_bytes());
      }
    }
    completed_.clear();
    decode_time_ += network_.now() - start;
  }
  is_prepared_ = is_prepared_ || scorer_->prepare(network_.now());
  if (!has_input) {
    context_->batches_wanted.store(0, std::memory_order_relaxed);
  }
  const bool is_needed = context_->batches_wanted.load(std::memory_order_relaxed) > 0;
  demand_ = has_input && is_prepared_ ? demand(is_needed) : Demand{};
  const bool is_held_back = is_needed && demand_.rows == 0;
  context_->input.store(!has_input     ? Input::kEnded
                        : is_held_back ? Input::kHeldBack
                                       : Input::kOpen,
                        std::memory_order_relaxed);
}

Demand Stream::demand(bool is_needed) {
  const StreamContext::Settings& shared = context_->settings();
  tuned_rows_ = config_.batch_size == 0 ? shared.model->batch_rows.load(std::memory_order_relaxed) : 0;
  std::size_t rows = std::max<std::size_t>(config_.batch_size, tuned_rows_);
  // A batch is one request, unless its rows are sorted into several.
  const bool is_one_request = !codec_->grouping_column();
  if (is_one_request) {
    rows = std::clamp<std::size_t>(codec_->max_rows(), 1, rows);
  }
  if (shared.limits.rows_per_second > 0) {
    // A request's rows arrive all at once, so they are a small part of a second's.
    const double allowed = shared.limits.rows_per_second / (config_.batch_size == 0 ? 10 : 1);
    rows = static_cast<std::size_t>(std::clamp(allowed, 1.0, static_cast<double>(rows)));
  }
  // Until a reply has shown how large a list or a text is, a stream has one batch open.
  const bool has_small_scores = std::ranges::all_of(outputs_, [](const Field& f) { return value_size(f.type) != 0; });
  const double row_reply = shared.profile->row_reply.load(std::memory_order_relaxed);
  return demand_of({
      .rows = rows,
      .body_bytes = is_one_request ? scorer_->body_cap() : memory_.limit.load(),
      .reply_bytes = config_.max_reply_bytes,
      .row_body = row_body_,
      .row_reply = row_reply == 0 && has_small_scores ? 1e-3 : row_reply,
      .row_memory = row_memory_,
      .prefetch = config_.prefetch,
      .concurrency = config_.concurrency != 0 ? config_.concurrency : shared.model->concurrency.load(),
      .open_batches = scorer_->batches().size(),
      .open_calls = scorer_->open_calls(),
      .held_bytes = held_bytes_,
      .has_result = settled_batch() != nullptr,
      .is_needed = is_needed,
      .starts_small = config_.starts_small,
      .rows_taken = rows_taken_,
      .rows_read = rows_read_,
      .model_streams = std::max<std::size_t>(shared.model->streams, 1),
      .model_calls = shared.model->calls + service_->unread_calls(),
      .process_streams = std::max<std::size_t>(memory_.streams, 1),
      .process_bytes = memory_.held,
      .process_limit = memory_.limit,
  });
}

Batch* Stream::settled_batch() {
  for (auto& [id, batch] : scorer_->batches()) {
    if (batch.is_settled()) {
      return &batch;
    }
    if (config_.ordered) {
      break;
    }
  }
  return nullptr;
}

void Stream::write_step() {
  step_.Clear();
  flatbuffers::Offset<wire::Result> result;
  guard([&] {
    if (Batch* batch = settled_batch()) {
      result = batch->write_result(outputs_, scorer_->take_details(*batch), step_);
      charge(*batch, 0);
      rows_taken_ += batch->original_rows();
      scorer_->retire(*batch);
      const auto& open = scorer_->batches();
      context_->oldest_batch.store(open.empty() ? submitted_ : open.begin()->first, std::memory_order_relaxed);
    }
  });
  flatbuffers::Offset<wire::Failure> failure;
  if (end_) {
    step_.Clear();
    const auto kind = step_.CreateString(name_of(end_->failure.kind));
    const auto message = step_.CreateString(end_->failure.message);
    failure = wire::CreateFailure(step_, kind, static_cast<std::uint16_t>(end_->failure.status), message, end_->batch,
                                  end_->row, end_->blames_row, end_->failure.may_pass);
  }
  used_tokens_ = scorer_ ? scorer_->used_tokens() : used_tokens_;
  const StreamContext::Counters& io = context_->counters();
  const Model& model = *context_->settings().model;
  const wire::Counters counters(
      io.requests, io.retries, io.bytes_sent, io.bytes_received, io.request_nanos, encode_time_.count(),
      decode_time_.count(), wait_time_.count(), static_cast<std::int64_t>(used_tokens_.input),
      static_cast<std::int64_t>(used_tokens_.output), static_cast<std::int64_t>(model.concurrency.load()));
  const flatbuffers::Offset<wire::Sample> sample = sampler_.write_new(step_);
  step_.Finish(wire::CreateStep(step_, static_cast<std::uint32_t>(demand_.rows), demand_.bytes, result, failure,
                                &counters, sample));
}

std::string Stream::describe() const { return codec_ ? codec_->describe() : std::string(); }

}  // namespace sluice
