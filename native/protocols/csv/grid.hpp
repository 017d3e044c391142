#pragma once

// The cells of a CSV reply.

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sluice {

// As it stands in the reply, with its quotes if it has any.
using Cell = std::string_view;

// Without its quotes and the blanks around it.
std::string_view bare(Cell cell);
std::string text_of(Cell cell);

// Lines that all have the same number of cells.
struct Grid {
  std::vector<Cell> cells;
  std::size_t width = 0;

  [[nodiscard]] std::size_t lines() const { return width == 0 ? 0 : cells.size() / width; }
  [[nodiscard]] std::span<const Cell> line(std::size_t n) const { return std::span(cells).subspan(n * width, width); }
};

// An empty line is a missing score, except at the end once there are lines for all `rows`. Throws StreamError.
Grid parse_grid(std::string_view body, std::size_t rows);

}  // namespace sluice
