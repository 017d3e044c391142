#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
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
  // A list has one, for its items. A map has one struct of a key and a value.
  std::vector<Field> children;
  // A null makes the row a bad row.
  bool required = false;
  // Each text is a timestamp in UTC, a space, and the same on the session's wall clock.
  bool two_clocks = false;
  // Of a decimal score.
  int precision = 0;
  int scale = 0;
  // Of a score's member, for a language model to read.
  std::string description;

  [[nodiscard]] bool is_list() const { return type == Type::List; }
  // A number, a boolean or a text.
  [[nodiscard]] bool is_scalar() const { return type < Type::List; }
  // How many lists lie around its items.
  [[nodiscard]] std::size_t rank() const { return is_list() ? 1 + children.front().rank() : 0; }
  // The type within all those lists.
  [[nodiscard]] Type item_type() const { return is_list() ? children.front().item_type() : type; }
  // Booleans count as numbers.
  [[nodiscard]] bool holds_numbers() const { return item_type() < Type::List && item_type() != Type::Text; }
  // More than a value or one list of values.
  [[nodiscard]] bool is_nested() const {
    return rank() > 1 || item_type() == Type::Struct || item_type() == Type::Map || item_type() == Type::Json;
  }
};

// Throws std::invalid_argument where the children do not fit the type.
std::vector<Field> read_fields(const std::vector<std::unique_ptr<wire::FieldT>>& fields);

constexpr bool is_number(Type type) { return type < Type::Text; }
constexpr bool is_text(Type type) { return type == Type::Text || type == Type::Decimal; }
// Its values lie end to end, between offsets.
constexpr bool is_bytes(Type type) { return is_text(type) || type == Type::Binary || type == Type::Json; }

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

// Of a value on its own, as visit_number has it. 0 where that varies.
inline std::size_t value_size(Type type) {
  if (type >= Type::Date) {
    return type == Type::Date ? sizeof(std::int32_t) : sizeof(std::int64_t);
  }
  return is_number(type) ? visit_number(type, [](auto zero) { return sizeof zero; }) : 0;
}

// The place of the field with this name, or else of one in another letter case, as in Spark. The size if there is none.
std::size_t find_field(std::span<const Field> fields, std::string_view name);

// The name that Spark's DDL gives the type.
std::string_view name_of(Type type);

}  // namespace sluice
