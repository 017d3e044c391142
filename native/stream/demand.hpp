#pragma once

#include <cstddef>

namespace sluice {

// All that decides whether a stream reads another block, and how large.
struct DemandInputs {
  // The caps on a request.
  std::size_t rows = 0;
  std::size_t body_bytes = 0;
  std::size_t reply_bytes = 0;

  // What a row has cost so far, in bytes; 0 until known.
  double row_body = 0;
  double row_reply = 0;
  double row_memory = 0;

  // How many rows a block may have, where it has several requests.
  std::size_t block_rows = 0;
  // The codec compares a row with the next, so a block has two however large their requests are.
  bool wants_pair = false;

  // 0 for `auto`.
  std::size_t prefetch = 0;
  std::size_t concurrency = 0;
  // Of the rows that are submitted and not consumed: the requests that they were read for, and the unanswered calls.
  std::size_t open_requests = 0;
  std::size_t open_calls = 0;
  std::size_t held_bytes = 0;
  bool has_result = false;

  // Rows are needed as evidence about a failure, so only memory holds them back.
  bool is_needed = false;
  // Where the consumer may stop at any time: the rows that it has taken, and those that have been read for it.
  bool starts_small = false;
  std::size_t rows_taken = 0;
  std::size_t rows_read = 0;

  // Its batches are about to grow, so rows that are read now would go in a smaller one than they could.
  bool is_sizing = false;

  std::size_t model_streams = 1;
  std::size_t model_calls = 0;
  std::size_t process_streams = 1;
  std::size_t process_bytes = 0;
  std::size_t process_limit = 0;
};

// A block closes at either figure. No rows is no demand.
struct Demand {
  std::size_t rows = 0;
  std::size_t bytes = 0;
  std::size_t request_rows = 0;
};

// A stream with nothing open always has demand, so that no other stream can starve it.
Demand demand_of(const DemandInputs& state);

}  // namespace sluice
