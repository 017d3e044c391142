#include "field.hpp"

#include <algorithm>
#include <array>

#include "encodings.hpp"

namespace sluice {

std::vector<Field> read_fields(const std::vector<std::unique_ptr<wire::FieldT>>& fields) {
  std::vector<Field> read;
  read.reserve(fields.size());
  for (const auto& field : fields) {
    const Field& made = read.emplace_back(field->name, field->type, read_fields(field->children), field->required,
                                          field->two_clocks, field->precision, field->scale, field->description);
    const bool has_offsets = made.is_list() || made.type == Type::Map;
    if (made.type > Type::MAX || (made.type != Type::Struct && made.children.size() != (has_offsets ? 1U : 0U)) ||
        (made.type == Type::Map && made.children.front().children.size() != 2)) {
      throw std::invalid_argument("a field's children do not fit its type");
    }
  }
  return read;
}

std::size_t find_field(std::span<const Field> fields, std::string_view name) {
  auto found = std::ranges::find(fields, name, &Field::name);
  if (found == fields.end()) {
    found = std::ranges::find_if(fields, [&](const Field& field) { return is_word(field.name, name); });
  }
  return found - fields.begin();
}

std::string_view name_of(Type type) {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"boolean", "tinyint", "smallint", "int", "bigint", "float", "double", "string", "decimal", "array", "struct",
       "map", "binary", "variant", "date", "timestamp", "timestamp_ntz"});
  return kNames.at(static_cast<std::size_t>(type));
}

}  // namespace sluice
