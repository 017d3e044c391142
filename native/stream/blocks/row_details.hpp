#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "call.hpp"
#include "codec.hpp"

namespace sluice {

class Block;

// The option `details`: how each of a block's rows came by its score or its error.
class RowDetails {
 public:
  explicit RowDetails(std::size_t original_rows) : rows_(original_rows) {}

  // The last call that held a row is the one that counts, with the requests that it follows up.
  void note_call(const Call& call, std::span<const std::string> header_names, const Block& block, Range sent);
  // The same for a line of a provider's batch, which has no latency.
  void note_line(unsigned status, std::int32_t attempts, std::size_t original_row) {
    rows_[original_row].status = status != 0 ? std::optional(static_cast<std::int32_t>(status)) : std::nullopt;
    rows_[original_row].attempts = attempts;
  }
  // Rows that shared a request share its tokens and its cost, by the length of their texts.
  void note_usage(const Usage& usage, std::optional<double> cost, const Block& block, Range sent);

  // One struct for each of these original rows. `Details` in the JVM has the same members.
  [[nodiscard]] ColumnBuilder column(Range rows) const;

 private:
  struct Row {
    std::optional<std::int32_t> status;
    std::optional<std::int32_t> attempts = 0;
    std::optional<double> latency_ms;
    std::optional<std::int64_t> input_tokens;
    std::optional<std::int64_t> output_tokens;
    std::string finish_reason;
    std::optional<double> cost;
    std::optional<std::int64_t> cached_input_tokens;
    std::optional<std::int64_t> reasoning_tokens;
    std::optional<double> confidence;
    std::shared_ptr<const Headers> headers;
  };

  std::vector<Row> rows_;
};

}  // namespace sluice
