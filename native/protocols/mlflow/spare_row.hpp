#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "column_builder.hpp"

namespace sluice {

// pandas 3 reads a null among texts as NaN, but a column of nothing else as None, which an imputer takes for a value.
// Writing NaN would mend that, and change what models on pandas 2 get. So a request with such a column gets one more
// row, which has a text there, and whose score is dropped.
class SpareRow {
 public:
  struct Padded {
    std::vector<ColumnBuilder> columns;
    Table table;
    // It holds a text that the model has not yet been seen to take.
    bool is_guess = false;
  };

  explicit SpareRow(std::size_t columns) : known_(columns) {}

  // Nothing where the rows need no spare one.
  [[nodiscard]] std::optional<Padded> pad(const Table& table, Range rows) const;

  // From rows that the model has taken.
  void learn(const Table& table, Range rows);

 private:
  std::vector<std::optional<std::string>> known_;
};

}  // namespace sluice
