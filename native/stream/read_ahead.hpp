#pragma once

#include <cstddef>
#include <cstdint>

#include "demand.hpp"
#include "sender.hpp"

namespace sluice {

// Measures what a stream's rows cost and how fast they are answered, and so finds its demand for more.
class ReadAhead {
 public:
  // All arguments must outlive it.
  ReadAhead(const StreamSetup& setup, const Codec& codec, const RequestSize& size, const OpenBlocks& blocks,
            const Sender& sender);

  // `is_needed` as evidence about a failure.
  Demand demand(bool is_needed, bool has_result, TimePoint now);
  // As of the last demand.
  [[nodiscard]] std::size_t tuned_rows() const { return tuned_rows_; }

  // Gives all the bytes that the block is expected to take.
  std::size_t on_read(const Block& block, std::size_t input_bytes, Sender::Encoded encoded);
  void on_answered(std::size_t rows) { answered_rows_ += rows; }
  void on_taken(std::size_t rows) { rows_taken_ += rows; }

 private:
  std::size_t block_rows(TimePoint now);

  const StreamSetup& setup_;
  const Codec& codec_;
  const RequestSize& size_;
  const OpenBlocks& blocks_;
  const Sender& sender_;
  bool has_small_scores_;
  std::size_t tuned_rows_ = 0;
  std::size_t rows_read_ = 0;
  std::size_t rows_taken_ = 0;
  double row_body_ = 0;
  double row_memory_ = 0;

  TimePoint counted_since_;
  std::int64_t retries_before_ = 0;
  std::size_t answered_rows_ = 0;
  std::size_t block_rows_ = 0;
};

}  // namespace sluice
