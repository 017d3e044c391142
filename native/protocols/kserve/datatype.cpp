#include "datatype.hpp"

#include <algorithm>
#include <array>

#include "number_text.hpp"

namespace sluice {
namespace {

constexpr auto kNames = std::to_array<std::string_view>({"BOOL", "UINT8", "UINT16", "UINT32", "UINT64", "INT8", "INT16",
                                                         "INT32", "INT64", "FP16", "BF16", "FP32", "FP64", "BYTES"});

// `wide` is the value as the type that To widens to.
template <typename To, typename Wide>
std::optional<To> narrowed(std::optional<Wide> wide, bool is_integer) {
  if constexpr (std::is_same_v<To, Wide>) {
    return wide;
  } else {
    if (!wide) {
      return std::nullopt;
    }
    const To half = To::rounded(*wide);
    const bool fits = is_integer ? widened(half) == *wide : std::isinf(widened(half)) == std::isinf(*wide);
    return fits ? std::optional(half) : std::nullopt;
  }
}

template <typename To, typename Read>
std::size_t convert_each(const Column& column, Range values, bool to_boolean, char* out, const Read& read) {
  using Wide = decltype(widened(To{}));
  const std::optional<To> missing = narrowed<To>(std::optional(std::numeric_limits<Wide>::quiet_NaN()), false);
  for (std::size_t i = values.begin; i < values.end; ++i, out += sizeof(To)) {
    const std::optional<To> value = column.items().is_null(i) ? missing : read(i);
    if (!value || (to_boolean && widened(*value) > Wide{1})) {
      return i;
    }
    std::memcpy(out, &*value, sizeof(To));
  }
  return values.end;
}

}  // namespace

std::string_view name_of(Datatype type) { return kNames.at(static_cast<std::size_t>(type)); }

std::optional<Datatype> datatype_named(std::string_view name) {
  const auto* found = std::ranges::find(kNames, name);
  return found == kNames.end() ? std::nullopt : std::optional(static_cast<Datatype>(found - kNames.begin()));
}

Datatype datatype_of(Type type) {
  using enum Datatype;
  static constexpr std::array kByType{kBool, kInt8, kInt16, kInt32, kInt64, kFp32, kFp64, kBytes, kFp64};
  return type == Type::Binary ? kBytes : kByType.at(static_cast<std::size_t>(type));
}

std::size_t convert_values(const Column& column, Range values, Datatype type, char* out) {
  const bool to_boolean = type == Datatype::kBool;
  return visit_datatype(type, [&]<typename To>(To) {
    using Wide = decltype(widened(To{}));
    if (column.field->item_type() == Type::Decimal) {
      return convert_each<To>(column, values, to_boolean, out, [&](std::size_t i) {
        return narrowed<To>(convert_text<Wide>(column.items().text(i)), is_integer_text(column.items().text(i)));
      });
    }
    return visit_number(column.field->item_type(), [&]<typename From>(From) {
      return convert_each<To>(column, values, to_boolean, out, [&](std::size_t i) {
        return narrowed<To>(convert_exactly<Wide>(column.items().number<From>(i)), std::is_integral_v<From>);
      });
    });
  });
}

}  // namespace sluice
