#include "field.hpp"

#include <array>

namespace sluice {

std::vector<Field> read_fields(const std::vector<std::unique_ptr<wire::FieldT>>& fields) {
  std::vector<Field> read;
  read.reserve(fields.size());
  for (const auto& field : fields) {
    if (field->children.size() != (field->type == Type::List ? 1U : 0U)) {
      throw std::invalid_argument("a field's children do not fit its type");
    }
    read.push_back({field->name, field->type, read_fields(field->children), field->required, field->two_clocks});
  }
  return read;
}

std::string_view name_of(Type type) {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"boolean", "tinyint", "smallint", "int", "bigint", "float", "double", "string", "decimal", "array"});
  return kNames.at(static_cast<std::size_t>(type));
}

}  // namespace sluice
