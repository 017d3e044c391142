#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "codec.hpp"
#include "format.hpp"
#include "log.hpp"

namespace sluice {

// Finds the rows of a stream that get a null with no request: those that onNull=skip leaves out, and those that lack a
// value which the codec needs. Where the user did not ask for that, it says at the end how many there were.
class MissingRows {
 public:
  MissingRows(const wire::StreamConfigT& config, Codec& codec) : config_(config), codec_(codec) {}
  MissingRows(const MissingRows&) = delete;
  MissingRows& operator=(const MissingRows&) = delete;
  MissingRows(MissingRows&&) = delete;
  MissingRows& operator=(MissingRows&&) = delete;

  ~MissingRows() {
    try {
      if (skipped_ > 0 && !config_.protocol->states_on_null) {
        log::write(log::Level::kWarn,
                   formatted("{} of a task's {} rows were not sent to {}, and have a null score, since a feature is "
                             "null or empty. Fill it in, or set onNull to skip or send.",
                             skipped_, rows_, config_.service->urls.front()->display));
      }
    } catch (...) {
      // Out of memory.
    }
  }

  // Gives those rows, and marks the others that cannot be sent.
  std::vector<std::uint32_t> screen_all(const Table& table, RowFaults& faults) {
    screen_required(table, faults);
    std::vector<std::uint32_t> skipped = screen(table, faults);
    codec_.screen(table, faults);
    for (const std::size_t row : skipped) {
      faults.erase(row);
    }
    return skipped;
  }

 private:
  // In order. Without onNull=skip, an empty value that the protocol forbids is a fault. A row that has a fault already
  // keeps it.
  std::vector<std::uint32_t> screen(const Table& table, RowFaults& faults) {
    const auto place = [&](const Column& column) { return static_cast<std::size_t>(&column - table.columns.data()); };
    const auto needs_content = [&](const Column& column) { return codec_.needs_content(place(column)); };
    const auto needs_value = [&](const Column& column) {
      return config_.skip_nulls || codec_.needs_value(place(column));
    };
    const bool needs_text = std::ranges::any_of(table.columns, needs_content);
    const bool may_lack_all = codec_.needs_any_value() && std::ranges::all_of(table.columns, &Column::may_have_null);
    const bool may_lack = may_lack_all || std::ranges::any_of(table.columns, [&](const Column& column) {
                            return column.may_have_null() && needs_value(column);
                          });
    std::vector<std::uint32_t> skipped;
    for (std::uint32_t row = 0; (may_lack || needs_text) && row < table.rows; ++row) {
      bool lacks =
          may_lack_all && std::ranges::all_of(table.columns, [&](const Column& column) { return column.is_null(row); });
      for (const Column& column : table.columns) {
        if (column.is_null(row)) {
          lacks |= needs_value(column);
        } else if (needs_text && needs_content(column) && column.parts_of({row, row + 1}).size() == 0) {
          lacks |= config_.skip_nulls;
          if (!lacks) {
            faults.emplace(row, formatted("'{}' is empty, and the model needs a text. Set onNull=skip to give such "
                                          "rows a null score.",
                                          column.field->name));
          }
        }
      }
      if (lacks && !faults.contains(row)) {
        skipped.push_back(row);
      }
    }
    rows_ += table.rows;
    skipped_ += skipped.size();
    return skipped;
  }

  const wire::StreamConfigT& config_;
  Codec& codec_;
  std::size_t rows_ = 0;
  std::size_t skipped_ = 0;
};

}  // namespace sluice
