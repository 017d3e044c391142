#pragma once

#ifdef __x86_64__

#include "avx2/avx2.hpp"
#include "kernels.hpp"

// On each function, for the reason that avx2.hpp gives.
#define SLUICE_AVX512 [[gnu::target("avx512f,avx512bw,avx512cd,avx512dq,avx512vl,avx512vbmi2,fma,bmi,bmi2,popcnt")]]

// Only the kernels that gain over those of AVX2.
namespace sluice::avx512 {

// A processor with VBMI2 has all the rest, and is new enough to keep its clock speed.
inline bool is_supported() { return avx2::is_supported() && __builtin_cpu_supports("avx512vbmi2"); }

SLUICE_AVX512 void write_floats(std::span<const float> values, TextSlot* slots);
SLUICE_AVX512 void write_doubles(std::span<const double> values, TextSlot* slots);
SLUICE_AVX512 bool read_floats(std::string_view items, std::vector<float>& floats);

}  // namespace sluice::avx512

#endif
