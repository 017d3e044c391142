#pragma once

#include <cstddef>
#include <map>
#include <string>

#include "column.hpp"

namespace sluice {

// Rows that are seen to be bad without a request, each with its first reason. Reasons quote no feature value.
using RowFaults = std::map<std::size_t, std::string>;

// Marks the rows that have a null in a required column.
void screen_required(const Table& table, RowFaults& faults);

// Holds a list column to one length: the given one, else that of most rows in the first batch with any.
class WidthRule {
 public:
  explicit WidthRule(std::size_t width) : width_(width) {}

  // Marks null and empty lists too.
  void screen(const Column& column, std::size_t rows, RowFaults& faults);

  // 0 until it is known.
  [[nodiscard]] std::size_t width() const { return width_; }

 private:
  std::size_t width_;
};

}  // namespace sluice
