#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <stdexcept>
#include <string_view>
#include <type_traits>
#include <vector>

#include "wire.hpp"

namespace sluice {

using Type = wire::Type;
using Field = wire::FieldT;

// Rows or values from `begin` until `end`.
struct Range {
  std::size_t begin = 0;
  std::size_t end = 0;

  [[nodiscard]] std::size_t size() const { return end - begin; }
  bool operator==(const Range&) const = default;
};

constexpr bool is_text(Type type) { return type == Type::Text || type == Type::Decimal; }

// Calls `visit` with a zero of the type that holds `type`'s values. Bool is held as std::uint8_t.
template <typename Visit>
decltype(auto) visit_number(Type type, const Visit& visit) {
  switch (type) {
    case Type::Bool:
      return visit(std::uint8_t{});
    case Type::Int8:
      return visit(std::int8_t{});
    case Type::Int16:
      return visit(std::int16_t{});
    case Type::Int32:
      return visit(std::int32_t{});
    case Type::Int64:
      return visit(std::int64_t{});
    case Type::Float32:
      return visit(float{});
    case Type::Float64:
      return visit(double{});
    default:
      throw std::invalid_argument("not a number type");
  }
}

// 0 for text.
inline std::size_t value_size(Type type) {
  return is_text(type) ? 0 : visit_number(type, [](auto zero) { return sizeof zero; });
}

// The name that Spark's DDL gives the type.
std::string_view name_of(Type type);

// A view of one column, laid out as wire::Column says. A scalar's index is its row.
struct Column {
  const Field* field = nullptr;
  std::span<const std::byte> values;
  std::span<const std::uint32_t> text_offsets;
  std::span<const std::uint8_t> nulls;
  std::span<const std::uint32_t> list_offsets;
  std::span<const std::uint8_t> list_nulls;

  [[nodiscard]] bool is_null(std::size_t index) const { return index < nulls.size() && nulls[index] != 0; }

  [[nodiscard]] bool has_null(Range indexes) const {
    for (std::size_t i = indexes.begin; i < indexes.end && i < nulls.size(); ++i) {
      if (nulls[i] != 0) {
        return true;
      }
    }
    return false;
  }

  // Whether the row's scalar, or its whole list, is null.
  [[nodiscard]] bool is_null_row(std::size_t row) const {
    return field->list ? row < list_nulls.size() && list_nulls[row] != 0 : is_null(row);
  }

  [[nodiscard]] Range values_of(Range rows) const {
    return field->list ? Range{list_offsets[rows.begin], list_offsets[rows.end]} : rows;
  }
  [[nodiscard]] Range values_of(std::size_t row) const { return values_of(Range{row, row + 1}); }

  // A null's value is unspecified.
  template <typename T>
  [[nodiscard]] T number(std::size_t index) const {
    T value;
    std::memcpy(&value, values.data() + (index * sizeof(T)), sizeof(T));
    return value;
  }

  template <typename T>
  [[nodiscard]] std::span<const T> numbers(Range indexes) const {
    return {reinterpret_cast<const T*>(values.data()) + indexes.begin, indexes.size()};
  }

  [[nodiscard]] std::string_view text(std::size_t index) const {
    return {reinterpret_cast<const char*>(values.data()) + text_offsets[index],
            text_offsets[index + 1] - text_offsets[index]};
  }
};

struct Table {
  std::size_t rows = 0;
  std::vector<Column> columns;
};

// Views `bytes` as `batch` describes them, having checked every offset. Throws std::invalid_argument.
Table view_table(const wire::Batch& batch, std::span<const Field> fields, std::span<const std::byte> bytes);

}  // namespace sluice
