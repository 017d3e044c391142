#pragma once

#include <cstdint>
#include <vector>

#include "codec.hpp"
#include "format.hpp"

namespace sluice {

// The rows that onNull=skip leaves out, or that lack a value which the codec needs, in order. Without `skips`, an empty
// value that the protocol forbids is a fault. A row that has a fault already keeps it.
inline std::vector<std::uint32_t> screen_missing(const Table& table, const Codec& codec, bool skips,
                                                 RowFaults& faults) {
  const auto needs_content = [&](const Column& column) { return codec.needs_content(&column - table.columns.data()); };
  const bool needs_text = std::ranges::any_of(table.columns, needs_content);
  std::vector<std::uint32_t> skipped;
  const auto is_needed = [&](const Column& column) { return codec.needs_value(&column - table.columns.data()); };
  const bool may_skip = skips || std::ranges::any_of(table.columns, [&](const Column& column) {
                          return column.may_have_null() && is_needed(column);
                        });
  for (std::uint32_t row = 0; (may_skip || needs_text) && row < table.rows; ++row) {
    for (const Column& column : table.columns) {
      const bool is_null = column.is_null(row);
      const bool is_empty =
          needs_text && !is_null && needs_content(column) && column.parts_of({row, row + 1}).size() == 0;
      if ((skips ? is_null || is_empty : is_null && is_needed(column)) && !faults.contains(row)) {
        skipped.push_back(row);
        break;
      }
      if (is_empty) {
        faults.emplace(row, formatted("'{}' is empty, and the model needs a text. Set onNull=skip to give such rows "
                                      "a null score.",
                                      column.field->name));
      }
    }
  }
  return skipped;
}

}  // namespace sluice
