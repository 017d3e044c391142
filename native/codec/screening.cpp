#include "screening.hpp"

#include <fmt/format.h>

namespace sluice {
namespace {

// A tie goes to the length that reached its count first.
std::size_t commonest_length(const Column& column, std::size_t rows) {
  std::map<std::size_t, std::size_t> counts;
  std::size_t commonest = 0;
  for (std::size_t row = 0; row < rows; ++row) {
    const std::size_t length = column.values_of(row).size();
    if (length != 0 && ++counts[length] > counts[commonest]) {
      commonest = length;
    }
  }
  return commonest;
}

std::string null_reason(const Field& field) { return fmt::format("'{}' is null.", field.name); }

}  // namespace

void screen_required(const Table& table, RowFaults& faults) {
  for (const Column& column : table.columns) {
    const std::size_t flagged = column.field->list ? column.list_nulls.size() : column.nulls.size();
    for (std::size_t row = 0; column.field->required && row < std::min(flagged, table.rows); ++row) {
      if (column.is_null_row(row)) {
        faults.emplace(row, null_reason(*column.field));
      }
    }
  }
}

void WidthRule::screen(const Column& column, std::size_t rows, RowFaults& faults) {
  if (width_ == 0) {
    width_ = commonest_length(column, rows);
  }
  for (std::size_t row = 0; row < rows; ++row) {
    const std::size_t length = column.list_offsets[row + 1] - column.list_offsets[row];
    if (length == 0) {
      faults.emplace(row, column.is_null_row(row) ? null_reason(*column.field)
                                                  : fmt::format("'{}' is empty.", column.field->name));
    } else if (length != width_) {
      faults.emplace(row, fmt::format("'{}' has {} values where {} are expected. If that many are right, set width.",
                                      column.field->name, length, width_));
    }
  }
}

}  // namespace sluice
