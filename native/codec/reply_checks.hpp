#pragma once

// Whether a reply with a good status is an answer, and all of one.

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "column.hpp"
#include "message.hpp"
#include "row_sink.hpp"

namespace sluice {

// Throws for a status that promises no result.
void require_result(const Reply& reply);

// The same, and for a web page.
void require_answer(const Reply& reply);

// For formats that still parse without their end, when a reply ends by closing: only a second one shows it was whole.
class OpenEnds {
 public:
  // Has the row at `place` among those `sent` retried, unless its last reply had the same `end`.
  void confirm(const Table& table, Range sent, std::size_t place, std::string_view end, RowSink& sink);

 private:
  // A batch keeps its table until all its rows are settled.
  std::map<std::pair<const Table*, std::size_t>, std::string> ends_;
};

}  // namespace sluice
