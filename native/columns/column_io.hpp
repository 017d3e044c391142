#pragma once

// Columns as they cross JNI: one run of bytes, and a wire::Column for each array in it.

#include <cstddef>
#include <functional>
#include <span>

#include "column.hpp"

namespace sluice {

// Views `bytes` as `batch` describes them, having checked every offset. Throws std::invalid_argument.
Table view_table(const wire::Batch& batch, std::span<const Field> fields, std::span<const std::byte> bytes);

struct PackedSize {
  std::size_t arrays = 0;
  std::size_t bytes = 0;
};

PackedSize packed_size(std::span<const Column> columns);

// These two fill as much as packed_size() says.
void describe_columns(std::span<const Column> columns, wire::Column* descriptions);
void pack_columns(std::span<const Column> columns,
                  const std::function<void(std::size_t offset, std::span<const std::byte> buffer)>& put);

}  // namespace sluice
