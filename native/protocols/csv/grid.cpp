#include "grid.hpp"

#include <algorithm>
#include <utility>

#include "encodings.hpp"
#include "failure.hpp"
#include "format.hpp"
#include "json_document.hpp"

namespace sluice {
namespace {

std::string_view without_quotes(Cell cell) { return cell.starts_with('"') ? cell.substr(1, cell.size() - 2) : cell; }

[[noreturn]] void refuse_grid(std::string_view problem, std::string_view body) {
  throw StreamError(FailureKind::kReply, formatted("the reply cannot be read as CSV: {}.", problem), std::string(body));
}

std::size_t end_of_cell(std::string_view body, std::size_t at) {
  while (at < body.size() && body[at] == '"') {
    at = body.find('"', at + 1);
    if (at++ == std::string_view::npos) {
      refuse_grid("a quote is never closed", body);
    }
  }
  while (at < body.size() && body[at] != ',' && body[at] != '\n') {
    ++at;
  }
  return at;
}

}  // namespace

std::string_view bare(Cell cell) {
  std::string_view text = without_quotes(cell);
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t\r") + 1);
}

std::string text_of(Cell cell) {
  const std::string_view inner = without_quotes(cell);
  std::string text;
  for (std::size_t i = 0; i < inner.size(); i += inner[i] == '"' && cell.starts_with('"') ? 2 : 1) {
    text += inner[i];
  }
  return text;
}

Grid parse_grid(std::string_view body, std::size_t rows) {
  body = without_byte_order_mark(body);
  const std::size_t blank_tail = body.find_last_not_of("\r\n") + 1;
  Grid grid;
  std::size_t in_line = 0;
  for (std::size_t at = 0; at < body.size() || in_line != 0;) {
    if (in_line == 0 && grid.lines() >= rows && at >= blank_tail) {
      break;
    }
    const std::size_t end = end_of_cell(body, at);
    const bool ends_line = end == body.size() || body[end] == '\n';
    Cell cell = body.substr(at, end - at);
    cell.remove_suffix(ends_line && cell.ends_with('\r') ? 1 : 0);
    if (cell.starts_with('"') && !cell.ends_with('"')) {
      refuse_grid("text follows a closing quote", body);
    }
    if (grid.cells.size() == json::Document::kMaxValues) {
      refuse_grid("it holds too many values; lower batchSize", {});
    }
    grid.cells.push_back(cell);
    ++in_line;
    if (ends_line) {
      if (grid.width != 0 && grid.width != in_line) {
        refuse_grid("its lines differ in their number of values", body);
      }
      grid.width = std::exchange(in_line, 0);
    }
    at = end + 1;
  }
  return grid;
}

}  // namespace sluice
