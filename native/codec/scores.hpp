#pragma once

#include <cstddef>
#include <optional>
#include <type_traits>

#include "column_builder.hpp"
#include "exact.hpp"

namespace sluice {

[[noreturn]] void refuse_score(Type wanted);

// Appends a number from a reply as the type that the user asked for, or throws if that would change it.
template <typename From>
void append_number(ColumnBuilder& out, From value) {
  const Type wanted = out.field().type;
  if (is_text(wanted)) {
    refuse_score(wanted);
  }
  visit_number(wanted, [&]<typename To>(To) {
    const std::optional<To> converted = convert_exactly<To>(value);
    if (!converted || (wanted == Type::Bool && *converted > To{1})) {
      refuse_score(wanted);
    }
    out.push(*converted);
  });
}

// Which of a row's `width` values make its score: all for a list, else the one that outputIndex names or the only one.
// Throws if the options do not say, or name one that is not there.
Range chosen_values(std::size_t width, const Field& output, const wire::ProtocolConfigT& options);

}  // namespace sluice
