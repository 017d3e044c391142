#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "column.hpp"
#include "column_builder.hpp"
#include "failure.hpp"
#include "memory.hpp"
#include "row_sink.hpp"
#include "screening.hpp"

namespace sluice {

// The rows of one submission, from their arrival until each has a score or a failure. Row numbers count the rows that
// can be sent, unless they are called original.
class Batch {
 public:
  // Requests that borrow from it share it, so it may outlive the batch.
  struct Input {
    BufferPool::Buffer buffer;
    std::vector<ColumnBuilder> copies;
    Table table;
  };

  Batch(std::uint64_t id, BufferPool::Buffer buffer, Table table);

  [[nodiscard]] std::uint64_t id() const { return id_; }
  [[nodiscard]] std::size_t original_rows() const { return original_rows_; }
  [[nodiscard]] std::size_t original_row(std::size_t row) const { return originals_.empty() ? row : originals_[row]; }

  // Null once it is settled.
  [[nodiscard]] const std::shared_ptr<Input>& input() const { return input_; }
  [[nodiscard]] bool is_settled() const { return input_ == nullptr; }

  // Settles these rows and takes them out of the table, and sorts the rest by the text column `grouping`. Call it
  // before anything is sent.
  void arrange(const RowFaults& faults, std::vector<std::uint32_t> skipped, std::optional<std::size_t> grouping);

  // Settles the rows that the reply has scored.
  void add_scores(std::size_t first_row, RowSink& reply);
  void add_failure(std::size_t row, Failure failure);

  flatbuffers::Offset<wire::Result> write_result(std::span<const Field> outputs, std::optional<ColumnBuilder> details,
                                                 flatbuffers::FlatBufferBuilder& out);

  // A request that failed, and whose rows were sent in smaller ones.
  struct Split {
    Range rows;
    std::size_t body_bytes;
  };

  [[nodiscard]] bool has_failure(Range rows) const;
  // By original row.
  [[nodiscard]] const std::map<std::size_t, Failure>& failures() const { return failures_; }
  [[nodiscard]] std::size_t score_bytes() const { return score_bytes_; }

  std::vector<Split> splits;
  // What the stream has charged for it, in bytes.
  std::size_t charge = 0;
  double row_reply_charge = 0;
  std::size_t tuned_rows = 0;
  // Those before it that the JVM has answered itself.
  std::size_t cached_rows = 0;

 private:
  struct Scores {
    std::size_t first_row;
    std::vector<ColumnBuilder> columns;
    // In order: the places in `columns` that hold no score.
    std::vector<std::size_t> gaps;
  };

  void count_settled(std::size_t rows);
  std::vector<ColumnBuilder> merge(std::span<const Field> outputs);

  std::uint64_t id_;
  std::size_t original_rows_;
  std::size_t unsettled_rows_;
  std::shared_ptr<Input> input_;
  // Empty where no row was taken out or moved.
  std::vector<std::uint32_t> originals_;
  std::vector<Scores> scores_;
  std::size_t score_bytes_ = 0;
  std::vector<std::uint32_t> skipped_;
  // By original row.
  std::map<std::size_t, Failure> failures_;
};

}  // namespace sluice
