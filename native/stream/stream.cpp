#include "stream.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "column_io.hpp"
#include "line_scorer.hpp"
#include "spare_buffers.hpp"

namespace sluice {
namespace {

// Nothing wakes a stream whose metadata another one is fetching.
constexpr Duration kMetadataPoll = std::chrono::milliseconds(5);

}  // namespace

Stream::Stream(StreamSetup setup, CodecFactory* make_codec, Network& network)
    : setup_(std::move(setup)),
      network_(network),
      messages_(setup_.config, setup_.credentials(), setup_.context->errors.format_advice),
      sampler_(setup_.config, messages_),
      meter_(setup_) {
  for (const wire::UrlT& url : setup_.model->urls) {
    targets_.push_back(url.target);
  }
  setup_.service->join(setup_.context);
  guard([&] {
    if (setup_.config.lines) {
      scorer_ = std::make_unique<LineScorer>(setup_, make_codec, targets_, messages_, meter_);
      return;
    }
    codec_ = make_codec({*setup_.config.protocol, setup_.inputs, setup_.outputs, targets_, setup_.profile->adaptations,
                         [this] { return network_.now(); }});
    setup_.context->errors.put_first(codec_->status_rules(), codec_->data_test());
    scorer_ = std::make_unique<BlockScorer>(setup_, *codec_, messages_, sampler_, meter_);
  });
}

Stream::~Stream() {
  try {
    cancel({FailureKind::kClosed, {}});
  } catch (...) {
    // Out of memory. The calls in flight end by themselves.
  }
}

void Stream::cancel(Failure reason) {
  setup_.context->completions().close(std::move(reason));
  if (credentials()) {
    credentials()->close();
  }
  setup_.service->leave(setup_.context);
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
    end({messages_.of_error(error, nullptr)});
  } catch (const std::exception& error) {
    end({{FailureKind::kInternal, std::string("the engine failed: ") + error.what()}});
  }
}

void Stream::end(StreamEnd reason) {
  if (reason.failure.kind != FailureKind::kClosed) {
    setup_.model->forget_metadata();
  }
  end_ = std::move(reason);
  cancel(end_->failure);
  demand_ = {};
  completed_.clear();
  scorer_.reset();
}

std::span<std::byte> Stream::lend(std::size_t capacity, std::size_t keep) {
  if (keep > capacity || keep > lent_.size()) {
    throw std::invalid_argument("more bytes are to be kept than were lent");
  }
  Bytes larger(SpareBuffers::capacity_for(capacity), boost::container::default_init);
  std::copy_n(lent_.data(), keep, larger.data());
  lent_ = std::move(larger);
  return {lent_.data(), lent_.size()};
}

void Stream::submit(const wire::Batch& description) {
  Table table = view_table(description, setup_.inputs, {lent_.data(), lent_.size()});
  if (!end_ && (demand_.rows == 0 || table.rows > demand_.rows)) {
    throw std::invalid_argument("rows were submitted without demand");
  }
  const std::size_t request_rows = std::exchange(demand_, {}).request_rows;
  const TimePoint start = network_.now();
  guard([&] { scorer_->submit({std::move(lent_), {}, std::move(table)}, description, request_rows, start); });
  encode_time_ += network_.now() - start;
  if (setup_.service->is_wake_pending()) {
    network_.help();
  }
}

Stream::Step Stream::next(bool has_input, Duration longest) {
  TimePoint now = network_.now();
  for (const TimePoint until = now + longest;;) {
    guard([&] { now = poll(has_input, now); });
    if (end_ || demand_.rows > 0 || scorer_->has_result(now)) {
      break;
    }
    setup_.service->flush();
    if (now >= until) {
      break;
    }
    network_.await([this](Duration time) { return setup_.context->completions().wait(time); },
                   scorer_->is_prepared() ? until - now : std::min(until - now, kMetadataPoll));
    const TimePoint start = std::exchange(now, network_.now());
    wait_time_ += now - start;
  }
  SpareBuffers::of_process().keep_at_most(setup_.memory.room_for_spares());
  return write_step(now);
}

TimePoint Stream::poll(bool has_input, TimePoint start) {
  if (std::optional<Failure> reason = setup_.context->completions().collect(completed_)) {
    throw StreamEnd{std::move(*reason)};
  }
  const bool has_calls = !completed_.empty();
  scorer_->receive(completed_, start);
  const TimePoint now = has_calls ? network_.now() : start;
  decode_time_ += now - start;
  demand_ = scorer_->demand(has_input, now);
  return now;
}

Stream::Step Stream::write_step(TimePoint now) {
  step_.Clear();
  TakenRows taken;
  guard([&] { taken = scorer_->take_result(step_, now); });
  flatbuffers::Offset<wire::Failure> failure;
  if (end_) {
    step_.Clear();
    const auto kind = step_.CreateString(name_of(end_->failure.kind));
    const auto message = step_.CreateString(end_->failure.message);
    failure = wire::CreateFailure(step_, kind, static_cast<std::uint16_t>(end_->failure.status), message, end_->block,
                                  end_->row, end_->blames_row, end_->failure.may_pass);
  }
  const StreamContext::Counters& io = setup_.context->counters();
  const UsageMeter::Totals& used = meter_.totals();
  const wire::Counters counters(io.requests, io.retries, io.bytes_sent, io.bytes_received, io.request_nanos,
                                encode_time_.count(), decode_time_.count(), wait_time_.count(), used.input_tokens,
                                used.output_tokens, used.cached_input_tokens, used.reasoning_tokens, used.cost,
                                static_cast<std::int64_t>(setup_.model->concurrency.load()), io.largest_answer,
                                io.slowest_answer_nanos, io.is_any_held);
  const flatbuffers::Offset<wire::Sample> sample = sampler_.write_new(step_);
  step_.FinishSizePrefixed(wire::CreateStep(step_, static_cast<std::uint32_t>(demand_.rows), demand_.bytes,
                                            static_cast<std::uint32_t>(demand_.request_rows), taken.result, failure,
                                            &counters, sample, scorer_ ? scorer_->line_form() : 0));
  return {step_.GetBufferSpan(), std::move(taken.columns)};
}

std::string Stream::describe() const { return codec_ ? codec_->describe() : std::string(); }

std::map<unsigned, std::int64_t> Stream::statuses() const {
  std::map<unsigned, std::int64_t> found;
  const auto& counts = setup_.context->counters().statuses;
  for (unsigned status = 0; status < counts.size(); ++status) {
    if (const std::int64_t count = counts[status].load(std::memory_order_relaxed); count > 0) {
      found.emplace(status, count);
    }
  }
  return found;
}

}  // namespace sluice
