#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "wire.hpp"

namespace sluice {

using Type = wire::Type;

// A column's name and type.
struct Field {
  std::string name;
  Type type = Type::Bool;
  // A list has one, for its items.
  std::vector<Field> children;
  // A null makes the row a bad row.
  bool required = false;
  // Each text is a timestamp in UTC, a space, and the same on the session's wall clock.
  bool two_clocks = false;

  [[nodiscard]] bool is_list() const { return type == Type::List; }
  // The type of a list's items, or a scalar's own.
  [[nodiscard]] Type item_type() const { return is_list() ? children.front().type : type; }
};

// Throws std::invalid_argument where the children do not fit the type.
std::vector<Field> read_fields(const std::vector<std::unique_ptr<wire::FieldT>>& fields);

constexpr bool is_text(Type type) { return type == Type::Text || type == Type::Decimal; }

// Calls `visit` with a zero of the type that holds `type`'s values. A Bool is read and written as std::uint8_t.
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

// Of a value on its own, as visit_number has it. 0 for a text or a list.
inline std::size_t value_size(Type type) {
  return is_text(type) || type == Type::List ? 0 : visit_number(type, [](auto zero) { return sizeof zero; });
}

// The name that Spark's DDL gives the type.
std::string_view name_of(Type type);

}  // namespace sluice
