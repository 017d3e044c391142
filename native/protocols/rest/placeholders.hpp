#pragma once

#include <cstddef>
#include <set>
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
  [[nodiscard]] bool empty() const { return names_.empty(); }

  void screen(const Table& table, RowFaults& faults);
  void fill(const Table& table, std::size_t row, Request& request);

 private:
  void note_use(const TextTemplate& text);
  // Empty if the row can be sent.
  [[nodiscard]] std::string fault_of(const Table& table, std::size_t row);
  // Valid until the next call.
  std::string_view filled(const TextTemplate& text, const Table& table, std::size_t row);

  const TextRows& values_;
  std::vector<bool> is_used_;
  // Each with its column. Those of headers too make a request's target its own, so that no other follows its redirect.
  std::set<std::pair<std::string, std::size_t>> names_;
  // The parts of the URLs' paths that hold one.
  std::vector<TextTemplate> segments_;
  std::vector<std::pair<std::string, TextTemplate>> headers_;
  std::string scratch_;
};

// Whether a header can hold this text.
bool has_no_control(std::string_view text);

}  // namespace sluice
