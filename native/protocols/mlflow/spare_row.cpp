#include "spare_row.hpp"

#include <algorithm>

namespace sluice {
namespace {

bool lacks_text(const Column& column, Range rows) {
  for (std::size_t row = rows.begin; row < rows.end; ++row) {
    if (!column.is_null(row)) {
      return false;
    }
  }
  return column.field->type == Type::Text;
}

std::optional<std::string_view> shortest_text(const Column& column, Range rows) {
  std::optional<std::string_view> shortest;
  for (std::size_t row = rows.begin; row < rows.end; ++row) {
    if (!column.is_null(row) && (!shortest || column.text(row).size() < shortest->size())) {
      shortest = column.text(row);
    }
  }
  return shortest;
}

}  // namespace

std::optional<SpareRow::Padded> SpareRow::pad(const Table& table, Range rows) const {
  if (std::ranges::none_of(table.columns, [&](const Column& column) { return lacks_text(column, rows); })) {
    return std::nullopt;
  }
  Padded padded;
  for (std::size_t c = 0; c < table.columns.size(); ++c) {
    const Column& column = table.columns[c];
    ColumnBuilder& copy = padded.columns.emplace_back(*column.field);
    for (std::size_t row = rows.begin; row < rows.end; ++row) {
      copy.push_from(column, row);
    }
    if (!lacks_text(column, rows)) {
      copy.push_from(column, rows.begin);
    } else if (known_[c]) {
      copy.push_text(*known_[c]);
    } else {
      copy.push_text(shortest_text(column, {0, table.rows}).value_or(""));
      padded.is_guess = true;
    }
  }
  padded.table = {.rows = rows.size() + 1, .columns = views_of(padded.columns)};
  return padded;
}

void SpareRow::learn(const Table& table, Range rows) {
  for (std::size_t c = 0; c < table.columns.size(); ++c) {
    if (!known_[c] && table.columns[c].field->type == Type::Text) {
      known_[c] = shortest_text(table.columns[c], rows);
    }
  }
}

}  // namespace sluice
