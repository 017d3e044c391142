#include "screening.hpp"

#include <algorithm>

#include "encodings.hpp"
#include "format.hpp"
#include "number_text.hpp"

namespace sluice {
namespace {

// A tie goes to the length that reached its count first.
std::size_t commonest_length(const Column& column, std::size_t rows) {
  std::map<std::size_t, std::size_t> counts;
  std::size_t commonest = 0;
  for (std::size_t row = 0; row < rows; ++row) {
    const std::size_t length = column.items_of(row).size();
    if (length != 0 && ++counts[length] > counts[commonest]) {
      commonest = length;
    }
  }
  return commonest;
}

std::string null_reason(const Field& field) { return formatted("'{}' is null.", field.name); }

bool holds_wide_integer(const Column& column, Range values) {
  const Type type = column.field->item_type();
  for (std::size_t i = values.begin; (type == Type::Int64 || type == Type::Decimal) && i < values.end; ++i) {
    if (!column.items().is_null(i) &&
        !(type == Type::Int64 ? convert_exactly<double>(column.items().number<std::int64_t>(i))
                              : convert_text<double>(column.items().text(i)))) {
      return true;
    }
  }
  return false;
}

bool needs_doubles(const Column& column, std::size_t row) {
  const Type type = column.field->item_type();
  const Range values = column.items_of(row);
  for (std::size_t i = values.begin; i < values.end; ++i) {
    if (type == Type::Float32 || type == Type::Float64 || column.items().is_null(i) ||
        (type == Type::Decimal && !is_integer_text(column.items().text(i)))) {
      return true;
    }
  }
  return false;
}

bool has_only_ascii(const Column& column) {
  return column.field->type == Type::Text ? is_ascii(column.values)
                                          : std::ranges::all_of(column.children, has_only_ascii);
}

bool has_only_utf8(const Column& column, Range values) {
  for (std::size_t i = values.begin; column.field->type == Type::Text && i < values.end; ++i) {
    if (!is_utf8(column.text(i))) {
      return false;
    }
  }
  return std::ranges::all_of(column.children,
                             [&](const Column& child) { return has_only_utf8(child, column.parts_of(values)); });
}

}  // namespace

void screen_required(const Table& table, RowFaults& faults) {
  for (const Column& column : table.columns) {
    for (std::size_t row = 0; column.field->required && column.may_have_null() && row < table.rows; ++row) {
      if (column.is_null(row)) {
        faults.emplace(row, null_reason(*column.field));
      }
    }
  }
}

void WidthRule::screen(const Column& column, std::size_t rows, RowFaults& faults) {
  if (width_ == 0) {
    width_ = commonest_length(column, rows);
  }
  // With no early end, which lets the compiler use vectors.
  std::uint32_t misfits = width_ == 0 || column.field->is_nested() ? 1 : 0;
  for (std::size_t row = 0; row < rows; ++row) {
    misfits |= (column.offsets[row + 1] - column.offsets[row]) ^ static_cast<std::uint32_t>(width_);
  }
  for (std::size_t row = 0; misfits != 0 && row < rows; ++row) {
    const std::size_t length = column.items_of(row).size();
    if (length == 0) {
      faults.emplace(
          row, column.is_null(row) ? null_reason(*column.field) : formatted("'{}' is empty.", column.field->name));
    } else if (length != width_) {
      faults.emplace(
          row, formatted("'{}' has {} values where {} are expected. {}", column.field->name, length, width_, cure_));
    }
  }
}

void screen_nulls(const Column& column, std::size_t rows, std::string_view why, RowFaults& faults) {
  for (std::size_t row = 0; column.items().may_have_null() && row < rows; ++row) {
    if (column.items().has_null(column.items_of(row))) {
      faults.emplace(row, formatted("'{}' holds a null, but {}. Fill it in.", column.field->name, why));
    }
  }
}

void screen_utf8(const Column& column, std::size_t rows, RowFaults& faults) {
  if (has_only_ascii(column)) {
    return;
  }
  for (std::size_t row = 0; row < rows; ++row) {
    if (!has_only_utf8(column, {row, row + 1})) {
      faults.emplace(row, formatted("'{}' holds bytes that are not UTF-8. Read the data with its own encoding.",
                                    column.field->name));
    }
  }
}

bool screen_wide_integers(std::span<const Column> columns, std::size_t rows, RowFaults& faults) {
  if (std::ranges::none_of(columns,
                           [&](const Column& c) { return holds_wide_integer(c, c.items_of(Range{0, rows})); })) {
    return false;
  }
  bool any_wide = false;
  bool any_doubles = false;
  for (std::size_t row = 0; row < rows; ++row) {
    const auto wide =
        std::ranges::find_if(columns, [&](const Column& c) { return holds_wide_integer(c, c.items_of(row)); });
    const bool doubles = std::ranges::any_of(columns, [&](const Column& c) { return needs_doubles(c, row); });
    if (wide != columns.end() && doubles) {
      faults.emplace(row, formatted("'{}' holds an integer beyond 2^53, which would change in one array with "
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
