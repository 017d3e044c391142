#include "screening.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "number_text.hpp"
#include "text_writer.hpp"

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

bool holds_wide_integer(const Column& column, Range values) {
  const Type type = column.field->type;
  for (std::size_t i = values.begin; (type == Type::Int64 || type == Type::Decimal) && i < values.end; ++i) {
    if (!column.is_null(i) && !(type == Type::Int64 ? convert_exactly<double>(column.number<std::int64_t>(i))
                                                    : convert_text<double>(column.text(i)))) {
      return true;
    }
  }
  return false;
}

bool needs_doubles(const Column& column, std::size_t row) {
  const Type type = column.field->type;
  const Range values = column.values_of(row);
  for (std::size_t i = values.begin; i < values.end; ++i) {
    if (type == Type::Float32 || type == Type::Float64 || column.is_null(i) ||
        (type == Type::Decimal && !is_integer_text(column.text(i)))) {
      return true;
    }
  }
  return false;
}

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
      faults.emplace(
          row, fmt::format("'{}' has {} values where {} are expected. {}", column.field->name, length, width_, cure_));
    }
  }
}

void screen_nulls(const Column& column, std::size_t rows, std::string_view why, RowFaults& faults) {
  for (std::size_t row = 0; !column.nulls.empty() && row < rows; ++row) {
    if (column.has_null(column.values_of(row))) {
      faults.emplace(row, fmt::format("'{}' holds a null, but {}. Fill it in.", column.field->name, why));
    }
  }
}

void screen_utf8(const Column& column, std::size_t rows, RowFaults& faults) {
  if (column.field->type != Type::Text ||
      std::ranges::all_of(column.values, [](std::byte byte) { return byte < std::byte{0x80}; })) {
    return;
  }
  for (std::size_t row = 0; row < rows; ++row) {
    const Range values = column.values_of(row);
    for (std::size_t i = values.begin; i < values.end; ++i) {
      if (!is_utf8(column.text(i))) {
        faults.emplace(row, fmt::format("'{}' holds bytes that are not UTF-8. Read the data with its own encoding.",
                                        column.field->name));
      }
    }
  }
}

bool screen_wide_integers(std::span<const Column> columns, std::size_t rows, RowFaults& faults) {
  if (std::ranges::none_of(columns,
                           [&](const Column& c) { return holds_wide_integer(c, c.values_of(Range{0, rows})); })) {
    return false;
  }
  bool any_wide = false;
  bool any_doubles = false;
  for (std::size_t row = 0; row < rows; ++row) {
    const auto wide =
        std::ranges::find_if(columns, [&](const Column& c) { return holds_wide_integer(c, c.values_of(row)); });
    const bool doubles = std::ranges::any_of(columns, [&](const Column& c) { return needs_doubles(c, row); });
    if (wide != columns.end() && doubles) {
      faults.emplace(row, fmt::format("'{}' holds an integer beyond 2^53, which would change in one array with "
                                      "fractions or missing values. Send the columns by name (see rowFormat), or cast "
                                      "it to double to accept that.",
                                      wide->field->name));
    } else if (!faults.contains(row)) {
      any_wide |= wide != columns.end();
      any_doubles |= doubles;
    }
  }
  return any_wide && any_doubles;
}

}  // namespace sluice
