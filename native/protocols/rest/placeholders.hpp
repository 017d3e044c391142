#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "codec.hpp"
#include "text_rows.hpp"
#include "text_template.hpp"

namespace sluice {

// A row's values in the URL and in headers, where they must stay text.
class Placeholders {
 public:
  Placeholders(const CodecContext& context, const TextRows& values);

  [[nodiscard]] bool uses(std::size_t column) const { return is_used_[column]; }
  [[nodiscard]] bool are_in_url() const { return !in_url_.empty(); }

  void screen(const Table& table, RowFaults& faults) const;
  void fill(const Table& table, std::size_t row, Request& request) const;

 private:
  const TextTemplate& note_use(const TextTemplate& text);
  // Empty if the row can be sent.
  [[nodiscard]] std::string fault_of(const Table& table, std::size_t row) const;

  const TextRows& values_;
  std::vector<bool> is_used_;
  // Of all URLs: each name with its column, and the parts of their paths that hold one.
  std::vector<std::pair<std::string, std::size_t>> in_url_;
  std::vector<TextTemplate> segments_;
  std::vector<std::pair<std::string, TextTemplate>> headers_;
};

// Whether a header can hold this text.
bool has_no_control(std::string_view text);

}  // namespace sluice
