#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "column_builder.hpp"
#include "row_sink.hpp"

namespace sluice {

// A block's scores, which come in any order and leave in that of its rows.
class BlockScores {
 public:
  // Where a reply's first row is kept.
  struct Place {
    std::size_t piece = 0;
    std::size_t row = 0;
  };

  // `outputs` must outlive it.
  explicit BlockScores(std::span<const Field> outputs) : outputs_(outputs) {}

  [[nodiscard]] std::size_t bytes() const { return bytes_; }

  // A reply that `is_all` of the block, or a large one, gives its columns away. Others are copied.
  Place keep(RowSink& reply, bool is_all);
  // These rows have the scores from there on.
  void assign(Range rows, Place from);

  // A null for each row that has none. Call it for consecutive ranges.
  std::vector<ColumnBuilder> take(Range rows);

 private:
  struct Run {
    Range rows;
    Place from;
  };

  void drop_before(std::size_t row);

  std::span<const Field> outputs_;
  // The first is for all the copies.
  std::vector<std::vector<ColumnBuilder>> pieces_{1};
  std::vector<Run> runs_;
  std::size_t bytes_ = 0;
};

}  // namespace sluice
