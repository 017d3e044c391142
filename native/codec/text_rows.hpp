#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "codec.hpp"
#include "text_writer.hpp"

namespace sluice {

using RowFormat = wire::RowFormat;

inline bool has_text(std::span<const Field> fields) {
  return std::ranges::any_of(fields, [](const Field& field) { return field.item_type() == Type::Text; });
}

// Checks and writes values for the protocols that send rows as JSON or CSV.
class TextRows {
 public:
  struct Style {
    bool csv = false;
    // A row is one run of values without names, so every list must keep its length.
    bool flat = false;
    // What a missing number is written as.
    std::string missing;
  };

  TextRows(const CodecContext& context, Style style);

  void set_missing(std::string spelling) { style_.missing = std::move(spelling); }
  [[nodiscard]] std::size_t max_rows() const { return one_at_a_time_ ? 1 : std::numeric_limits<std::size_t>::max(); }
  void screen(const Table& table, RowFaults& faults);

  // Each value is followed by a comma.
  void write_values(TextWriter& out, const Column& column, Range values) const;

  // The length of each of a flat row's lists, once a batch has been screened.
  [[nodiscard]] std::size_t width(std::size_t column) const { return widths_[column]->width(); }

  // A line for each column.
  [[nodiscard]] std::string describe() const;

 private:
  CodecContext context_;
  Style style_;
  // Rows of numbers alone, which a server reads into one matrix.
  bool is_matrix_;
  bool booleans_as_digits_;
  std::vector<std::optional<WidthRule>> widths_;
  bool one_at_a_time_ = false;
};

}  // namespace sluice
