#pragma once

#include <algorithm>
#include <vector>

#include "column_builder.hpp"
#include "column_io.hpp"

namespace sluice::testing {

inline void pack_into(std::span<const Column> columns, std::byte* bytes) {
  pack_columns(columns, [&](std::size_t offset, auto buffer) { std::ranges::copy(buffer, bytes + offset); });
}

// The bytes that the JVM finds behind a step.
inline std::vector<std::byte> packed(std::span<const ColumnBuilder> builders) {
  const std::vector<Column> columns = views_of(builders);
  std::vector<std::byte> bytes(packed_size(columns).bytes);
  pack_into(columns, bytes.data());
  return bytes;
}

}  // namespace sluice::testing
