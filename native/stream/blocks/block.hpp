#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "block_scores.hpp"
#include "clock.hpp"
#include "failure.hpp"
#include "row_details.hpp"
#include "screening.hpp"

namespace sluice {

// A wire::Result, and the columns that it describes. They may be large, so they are not copied into the message.
struct TakenRows {
  flatbuffers::Offset<wire::Result> result;
  std::vector<ColumnBuilder> columns;
};

// The rows that cross JNI together, for one request or for many, until each has a score or a failure and has been
// taken. Row numbers count the rows that can be sent, unless they are called original.
class Block {
 public:
  // Requests that borrow from it share it, so it may outlive the block.
  struct Input {
    Bytes buffer;
    std::vector<ColumnBuilder> copies;
    Table table;
  };

  // What was known when its rows were read.
  struct Plan {
    std::size_t request_rows = 1;
    // The tuner's batch size; 0 where the user has fixed it.
    std::size_t tuned_rows = 0;
    double row_reply_bytes = 0;
    // Those before it that the JVM has answered itself.
    std::size_t cached_rows = 0;
    TimePoint read_at;
    bool has_details = false;
  };

  // A request that failed, and whose rows were sent in smaller ones.
  struct Split {
    Range rows;
    bool may_be_load = false;
    std::size_t body_bytes;
  };

  // `outputs` must outlive it.
  Block(std::uint64_t id, const Plan& plan, Input input, std::span<const Field> outputs);

  [[nodiscard]] std::uint64_t id() const { return id_; }
  [[nodiscard]] const Plan& plan() const { return plan_; }
  // How many it was read for. At least 1.
  [[nodiscard]] std::size_t requests() const { return requests_; }
  [[nodiscard]] std::size_t original_rows() const { return original_rows_; }
  [[nodiscard]] std::size_t original_row(std::size_t row) const { return originals_.empty() ? row : originals_[row]; }

  // Null once it is settled.
  [[nodiscard]] const std::shared_ptr<Input>& input() const { return input_; }
  [[nodiscard]] bool is_settled() const { return input_ == nullptr; }
  // The rows of the first request that is not settled.
  [[nodiscard]] Range first_open() const {
    return {first_open_ * plan_.request_rows, (first_open_ + 1) * plan_.request_rows};
  }

  // Settles these rows and takes them out of the table, and sorts the rest by the text column `grouping`. Call it
  // once, before anything is sent.
  void arrange(const RowFaults& faults, std::vector<std::uint32_t> skipped, std::optional<std::size_t> grouping);

  // Settles those of the `rows` that the reply has scored.
  void add_scores(Range rows, RowSink& reply);
  void add_failure(std::size_t row, Failure failure);

  [[nodiscard]] bool has_failure(Range rows) const;
  // By original row.
  [[nodiscard]] const std::map<std::size_t, Failure>& failures() const { return failures_; }
  [[nodiscard]] std::size_t score_bytes() const { return scores_.bytes(); }

  // The original rows that come next and are settled, and their result, which takes them.
  [[nodiscard]] Range ready_rows() const;
  TakenRows take_ready(flatbuffers::FlatBufferBuilder& out);

  std::vector<Split> splits;
  // Empty without the option.
  std::optional<RowDetails> details;

 private:
  void add_run(Range rows, BlockScores::Place from);
  void count_settled(Range rows);

  std::uint64_t id_;
  Plan plan_;
  std::size_t original_rows_;
  std::size_t requests_;
  std::shared_ptr<Input> input_;
  // Empty where no row was taken out or moved.
  std::vector<std::uint32_t> originals_;
  // The rows that are left of each request.
  std::vector<std::uint32_t> unsettled_;
  std::size_t first_open_ = 0;
  std::size_t taken_rows_ = 0;
  BlockScores scores_;
  std::vector<std::uint32_t> skipped_;
  std::map<std::size_t, Failure> failures_;
};

}  // namespace sluice
