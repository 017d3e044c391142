#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "column.hpp"

namespace sluice {

// Rows that are seen to be bad without a request, each with its first reason. Reasons quote no feature value.
using RowFaults = std::map<std::size_t, std::string>;

// Marks the rows that have a null in a required column.
void screen_required(const Table& table, RowFaults& faults);

// Holds a list column to one length: the given one, else that of most rows in the first batch with any.
class WidthRule {
 public:
  // `cure` ends the reason for a wrong length, and must outlive the rule.
  explicit WidthRule(std::size_t width, std::string_view cure = "If that many are right, set width.")
      : width_(width), cure_(cure) {}

  // Marks null and empty lists too.
  void screen(const Column& column, std::size_t rows, RowFaults& faults);

  // 0 until it is known.
  [[nodiscard]] std::size_t width() const { return width_; }

 private:
  std::size_t width_;
  std::string_view cure_;
};

// Marks the rows that have a null value, for a request that cannot carry one. `why` completes the reason.
void screen_nulls(const Column& column, std::size_t rows, std::string_view why, RowFaults& faults);

// Marks the rows whose text is not UTF-8.
void screen_utf8(const Column& column, std::size_t rows, RowFaults& faults);

// NumPy and pandas turn a whole array into doubles once it holds a fraction or a missing value, which changes integers
// beyond 2^53. For columns that the server holds in one array, this marks the rows that have both. It returns true if
// different rows have the one and the other, so that they are safe only in requests of their own.
[[nodiscard]] bool screen_wide_integers(std::span<const Column> columns, std::size_t rows, RowFaults& faults);

}  // namespace sluice
