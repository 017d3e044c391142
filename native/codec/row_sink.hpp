#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "column_builder.hpp"
#include "failure.hpp"

namespace sluice {

// Takes what a reply holds for each of its rows, in their order: a value in every column, an error, or a retry.
class RowSink {
 public:
  struct Unscored {
    StreamError error;
    bool should_retry = false;
  };

  // `outputs` must outlive it, and the columns that it gives away.
  explicit RowSink(std::span<const Field> outputs) : columns_(outputs.begin(), outputs.end()) {}

  std::span<ColumnBuilder> columns() { return columns_; }

  // The next row is a bad row.
  void fail(const StreamError& error) { skip({error, false}); }
  // The next row is sent again, a few times at most, and then has this error.
  void retry(const StreamError& error) { skip({error, true}); }

  // By their place in the request. Their values are null.
  [[nodiscard]] const std::map<std::size_t, Unscored>& unscored() const { return unscored_; }

  std::vector<ColumnBuilder> take_columns() { return std::move(columns_); }

 private:
  void skip(const Unscored& why) {
    unscored_.emplace(columns_.front().rows(), why);
    for (ColumnBuilder& column : columns_) {
      column.push_null();
    }
  }

  std::vector<ColumnBuilder> columns_;
  std::map<std::size_t, Unscored> unscored_;
};

}  // namespace sluice
