#include "read_ahead.hpp"

#include <algorithm>
#include <utility>

namespace sluice {
namespace {

// A block is the rows that are answered in the first time, as measured over the second. So only a fast stream, for
// which crossing JNI and waking a thread are a large part of a request, has blocks of several.
constexpr Duration kBlockTime = std::chrono::milliseconds(5);
constexpr Duration kMeasuringTime = std::chrono::milliseconds(20);
// To copy one into its block's column costs more than a block of its own.
constexpr double kLargeReplyBytes = 48 * 1024;
// Its call, and its share of the block.
constexpr std::size_t kRequestOverhead = 1024;
// Expected of a row's own URL at first, since to wait for one reply would be to wait for one host.
constexpr double kFirstDownloadBytes = 64 * 1024;

}  // namespace

ReadAhead::ReadAhead(const StreamSetup& setup, const Codec& codec, const RequestSize& size, const OpenBlocks& blocks,
                     const Sender& sender)
    : setup_(setup),
      codec_(codec),
      size_(size),
      blocks_(blocks),
      sender_(sender),
      has_small_scores_(std::ranges::all_of(setup.outputs, [](const Field& f) { return value_size(f.type) != 0; })),
      counted_since_(setup.context->opened_at) {
  if (setup.model->has_url_column() && setup.profile->row_reply == 0) {
    setup.profile->row_reply = kFirstDownloadBytes;
  }
}

std::size_t ReadAhead::block_rows(TimePoint now) {
  if (now - counted_since_ >= kMeasuringTime) {
    const Duration time = now - std::exchange(counted_since_, now);
    // Rows that are still unread are the evidence about a failure, so the more requests fail, the fewer are read early.
    const std::int64_t retries = setup_.context->counters().retries;
    const std::int64_t failures = retries - std::exchange(retries_before_, retries);
    block_rows_ = static_cast<std::size_t>(std::exchange(answered_rows_, 0) * kBlockTime / (time * (1 + failures)));
  }
  if (setup_.profile->row_reply.load(std::memory_order_relaxed) > kLargeReplyBytes) {
    return 0;
  }
  // An unordered stream hands back each request as it ends, and prefetch counts requests.
  return setup_.config.ordered && setup_.config.prefetch == 0 && !codec_.grouping_column() ? block_rows_ : 0;
}

Demand ReadAhead::demand(bool is_needed, bool has_result, TimePoint now) {
  const wire::StreamConfigT& config = setup_.config;
  const Model& model = *setup_.model;
  const Memory& memory = setup_.memory;
  tuned_rows_ = size_.tuned_rows();
  // Until a reply has shown how large a list or a text is, a stream has one request open.
  const double row_reply = setup_.profile->row_reply.load(std::memory_order_relaxed);
  const std::size_t allowed = config.concurrency != 0 ? config.concurrency : model.concurrency.load();
  // A row that waits here for a quota could have gone to the substitute.
  const std::size_t concurrency = config.has_substitute ? std::min(allowed, model.in_flight + 1) : allowed;
  return demand_of({
      .rows = size_.rows(tuned_rows_),
      .body_bytes = codec_.grouping_column() ? memory.limit.load() : size_.body_cap(),
      .reply_bytes = config.max_reply_bytes,
      .row_body = row_body_,
      .row_reply = row_reply == 0 && has_small_scores_ ? 1e-3 : row_reply,
      .row_memory = row_memory_,
      .block_rows = block_rows(now),
      .wants_pair = codec_.wants_next_row(),
      .prefetch = config.prefetch,
      .concurrency = concurrency,
      .open_requests = blocks_.requests(),
      .open_calls = sender_.open_calls(),
      .held_bytes = blocks_.held_bytes(),
      .has_result = has_result,
      .is_needed = is_needed,
      .starts_small = config.starts_small,
      .rows_taken = rows_taken_,
      .rows_read = rows_read_,
      .is_sizing = tuned_rows_ != 0 && model.is_sizing_batches,
      .model_streams = std::max<std::size_t>(model.streams, 1),
      .model_calls = model.calls + setup_.service->unread_calls(),
      .process_streams = std::max<std::size_t>(memory.streams, 1),
      .process_bytes = memory.held,
      .process_limit = memory.limit,
  });
}

std::size_t ReadAhead::on_read(const Block& block, std::size_t input_bytes, Sender::Encoded encoded) {
  const auto rows = static_cast<double>(block.original_rows());
  const auto reply_bytes = static_cast<std::size_t>(rows * block.plan().row_reply_bytes);
  const std::size_t bytes = input_bytes + encoded.owned_bytes + reply_bytes + (block.requests() * kRequestOverhead);
  rows_read_ += block.original_rows();
  // A block without rows keeps the place of rows that the JVM does not send.
  if (rows > 0) {
    row_memory_ = static_cast<double>(bytes) / rows;
  }
  if (encoded.body_bytes > 0) {
    // Text varies in length, and a body just over the cap is encoded twice.
    const double margin = encoded.owned_bytes > encoded.body_bytes / 2 ? 1.03 : 1;
    row_body_ = margin * static_cast<double>(encoded.body_bytes) / rows;
  }
  return bytes;
}

}  // namespace sluice
