#include "demand.hpp"

#include <algorithm>

namespace sluice {
namespace {

constexpr std::size_t kFirstRowsAhead = 8;
// A few blocks of several requests, with their calls, stay in a core's own cache.
constexpr std::size_t kBlockBytes = std::size_t{256} * 1024;

std::size_t rows_within(std::size_t bytes, double row_bytes, std::size_t most) {
  const double rows = row_bytes > 0 ? static_cast<double>(bytes) / row_bytes : static_cast<double>(most);
  return static_cast<std::size_t>(std::clamp(rows, 1.0, static_cast<double>(most)));
}

bool wants_more_calls(const DemandInputs& state) {
  if (state.prefetch != 0) {
    return state.open_requests < state.prefetch;
  }
  if (state.is_sizing) {
    return state.model_calls == 0;
  }
  // Finished rows pile up behind a slow one, which must not idle the pool. Once it is done, they go first.
  if (state.has_result && state.open_requests >= (8 * state.concurrency) + 8) {
    return false;
  }
  // One call queued behind each in flight, shared out among the streams; more if the others leave slots free.
  return state.open_calls * state.model_streams < 2 * state.concurrency || state.open_calls < 2 ||
         state.model_calls < state.concurrency;
}

}  // namespace

Demand demand_of(const DemandInputs& state) {
  const std::size_t share = state.process_limit / state.process_streams;
  // Encoding may multiply a first block's size.
  const std::size_t bytes = state.row_body > 0 ? share / 4 : std::min(share / 16, 4 * state.body_bytes);
  std::size_t rows = rows_within(state.body_bytes, state.row_body, state.rows);
  rows = rows_within(state.reply_bytes / 2, state.row_reply, rows);
  const std::size_t request_rows = rows_within(share / 4, state.row_memory, rows);
  const std::size_t block_rows =
      rows_within(std::min(kBlockBytes, share / 4), std::max(state.row_memory, state.row_reply),
                  std::max(state.block_rows, request_rows));
  rows = std::max<std::size_t>(block_rows / request_rows, state.wants_pair ? 2 : 1) * request_rows;
  if (state.starts_small && !state.is_needed) {
    const std::size_t most_read = state.rows_taken + std::max(state.rows_taken, kFirstRowsAhead);
    rows = std::min(rows, std::max(most_read, state.rows_read + (state.open_requests == 0 ? 1 : 0)) - state.rows_read);
  }
  const Demand demand{rows, std::max<std::size_t>(bytes, 1), std::min(rows, request_rows)};
  if (state.open_requests == 0) {
    return demand;
  }
  const auto expected = static_cast<std::size_t>(static_cast<double>(rows) * state.row_memory);
  const bool fits = state.held_bytes + expected <= share && state.process_bytes + expected <= state.process_limit;
  return fits && (state.is_needed || (state.row_reply > 0 && wants_more_calls(state))) ? demand : Demand{};
}

}  // namespace sluice
