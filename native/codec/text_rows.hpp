#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "codec.hpp"
#include "column_slots.hpp"
#include "text_writer.hpp"

namespace sluice {

using RowFormat = wire::RowFormat;

inline bool are_numbers(std::span<const Field> fields) { return std::ranges::all_of(fields, &Field::holds_numbers); }

// Checks and writes values for the protocols that send rows as JSON or CSV.
class TextRows {
 public:
  struct Style {
    bool csv = false;
    // A row is one run of values without names, so every list must keep its length.
    bool flat = false;
    // What a missing number is written as.
    std::string missing;
    // Bytes go as {"b64": TEXT}.
    bool wraps_base64 = false;
  };

  TextRows(const CodecContext& context, Style style);

  void set_missing(std::string spelling) { style_.missing = std::move(spelling); }
  void wrap_base64() { style_.wraps_base64 = true; }
  [[nodiscard]] std::size_t max_rows() const { return one_at_a_time_ ? 1 : std::numeric_limits<std::size_t>::max(); }
  void screen(const Table& table, RowFaults& faults);

  // Each value is followed by a comma. For a list, `values` are among its items().
  void write_values(TextWriter& out, const Column& column, Range values) const;
  // One value of any type, as JSON and followed by a comma.
  void write_value(TextWriter& out, const Column& column, std::size_t index) const;
  // A value that is not null, outside JSON: a text as it is, a number without an exponent, and bytes as base64.
  void append_plain_text(const Column& column, std::size_t index, std::string& text) const;
  [[nodiscard]] std::string plain_text(const Column& column, std::size_t index) const {
    std::string text;
    append_plain_text(column, index, text);
    return text;
  }

  // Puts each column's label, such as its name and a colon, before its cells.
  void set_labels(std::vector<std::string> labels) { labels_ = std::move(labels); }

  // A row's cells, each followed by a comma; `write_list` is given each column of lists. Call it for all of `rows` in
  // order, since scalars are turned into text a block of rows at a time.
  template <typename WriteList>
  void write_cells(TextWriter& out, const Table& table, Range rows, std::size_t row, const WriteList& write_list) {
    const std::size_t in_block = (row - rows.begin) % kBlockRows;
    if (in_block == 0) {
      fill_block(table, {row, std::min(row + kBlockRows, rows.end)});
    }
    const std::size_t pieces = pieces_per_cell();
    out.put(&block_[in_block], pieces * table.columns.size(), kStride, [&](std::size_t piece) {
      const Column& column = table.columns[piece / pieces];
      if (piece % pieces < pieces - 1) {
        out.put(labels_[piece / pieces]);
      } else if (column.field->is_list()) {
        write_list(column);
      } else {
        write_unslotted(out, column, row);
      }
    });
  }

  // The length of each of a flat row's lists, once a batch has been screened.
  [[nodiscard]] std::size_t width(std::size_t column) const { return widths_[column]->width(); }

  // A line for each column.
  [[nodiscard]] std::string describe() const;

 private:
  static constexpr std::size_t kBlockRows = 32;
  // No power of two, or a row's slots would all compete for one set of the cache.
  static constexpr std::size_t kStride = kBlockRows + 2;

  [[nodiscard]] std::size_t pieces_per_cell() const { return labels_.empty() ? 1 : 2; }
  [[nodiscard]] SlotStyle slot_style() const { return {style_.csv, booleans_as_digits_}; }
  void fill_block(const Table& table, Range rows);
  void write_parts(TextWriter& out, const Column& column, Range parts) const;
  void write_unslotted(TextWriter& out, const Column& items, std::size_t index) const;

  CodecContext context_;
  Style style_;
  // Rows of numbers alone, which a server reads into one matrix.
  bool is_matrix_;
  bool booleans_as_digits_;
  std::vector<std::optional<WidthRule>> widths_;
  bool one_at_a_time_ = false;
  std::vector<std::string> labels_;
  // kStride slots for each label and each column. Those of a list stay empty.
  std::vector<TextSlot> block_;
};

}  // namespace sluice
