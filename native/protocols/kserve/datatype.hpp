#pragma once

// The Open Inference Protocol's datatypes.

#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string_view>

#include "column.hpp"

namespace sluice {

enum class Datatype : std::uint8_t {
  kBool,
  kUint8,
  kUint16,
  kUint32,
  kUint64,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kFp16,
  kBf16,
  kFp32,
  kFp64,
  kBytes,
};

std::string_view name_of(Datatype type);
std::optional<Datatype> datatype_named(std::string_view name);
// The datatype that holds a column's values as they are. For decimals, FP64.
Datatype datatype_of(Type type);

constexpr bool is_floating(Datatype type) { return type >= Datatype::kFp16 && type <= Datatype::kFp64; }

// The two 16-bit floats, which round to the nearest and widen exactly.
struct Fp16 {
  _Float16 value;

  static Fp16 rounded(float from) { return {static_cast<_Float16>(from)}; }
};

struct Bf16 {
  std::uint16_t bits;

  static Bf16 rounded(float from) {
    const auto all = std::bit_cast<std::uint32_t>(from);
    constexpr std::uint32_t kQuietNan = 0x7fc0;
    const bool is_nan = (all & 0x7fffffffU) > 0x7f800000U;
    return {static_cast<std::uint16_t>(is_nan ? kQuietNan : (all + 0x7fffU + ((all >> 16U) & 1U)) >> 16U)};
  }
};

inline float widened(Fp16 half) { return static_cast<float>(half.value); }
inline float widened(Bf16 half) { return std::bit_cast<float>(std::uint32_t{half.bits} << 16U); }
template <typename T>
T widened(T number) {
  return number;
}

// Calls `visit` with a zero of the type that holds `type`'s values. BOOL is held as std::uint8_t.
template <typename Visit>
decltype(auto) visit_datatype(Datatype type, const Visit& visit) {
  switch (type) {
    case Datatype::kBool:
    case Datatype::kUint8:
      return visit(std::uint8_t{});
    case Datatype::kUint16:
      return visit(std::uint16_t{});
    case Datatype::kUint32:
      return visit(std::uint32_t{});
    case Datatype::kUint64:
      return visit(std::uint64_t{});
    case Datatype::kInt8:
      return visit(std::int8_t{});
    case Datatype::kInt16:
      return visit(std::int16_t{});
    case Datatype::kInt32:
      return visit(std::int32_t{});
    case Datatype::kInt64:
      return visit(std::int64_t{});
    case Datatype::kFp16:
      return visit(Fp16{});
    case Datatype::kBf16:
      return visit(Bf16{});
    case Datatype::kFp32:
      return visit(float{});
    case Datatype::kFp64:
      return visit(double{});
    default:
      throw std::invalid_argument("not a number datatype");
  }
}

inline std::size_t value_size(Datatype type) {
  return visit_datatype(type, [](auto zero) { return sizeof zero; });
}

// Writes `values` to `out` as `type`, by the rule of convert_exactly, with NaN or else 0 for a null. Stops at the first
// that would change, and returns its index, or `values.end`.
std::size_t convert_values(const Column& column, Range values, Datatype type, char* out);

}  // namespace sluice
