#pragma once

#ifdef __x86_64__

#include "kernels.hpp"

// On each function, since a flag for the file would let the linker pick its copies of inline functions for all callers.
#define SLUICE_AVX2 [[gnu::target("avx2,fma,bmi,bmi2,lzcnt")]]

namespace sluice::avx2 {

inline bool is_supported() {
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi") &&
         __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("lzcnt");
}

SLUICE_AVX2 void write_floats(std::span<const float> values, TextSlot* slots);
SLUICE_AVX2 void write_doubles(std::span<const double> values, TextSlot* slots);
SLUICE_AVX2 void write_integers(std::span<const std::int64_t> values, TextSlot* slots);
SLUICE_AVX2 std::size_t find_escape(std::string_view text);
SLUICE_AVX2 bool read_floats(std::string_view items, std::vector<float>& floats);
SLUICE_AVX2 bool read_base64(std::string_view groups, std::byte* bytes);

}  // namespace sluice::avx2

#endif
