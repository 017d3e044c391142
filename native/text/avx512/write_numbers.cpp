// number_patterns.hpp describes the method.

#include "avx512.hpp"

#ifdef __x86_64__

#include <immintrin.h>

#include <array>

#include "number_patterns.hpp"

namespace sluice::avx512 {
namespace {

constexpr int kNearest = _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC;

// GCC would turn a product with a constant into a longer chain of shifts and sums.
SLUICE_AVX512 inline __m512i factor(__m512i constant) {
  asm("" : "+v"(constant));
  return constant;
}

// The digits of eight numbers under 10^8, each in a byte and the first in the lowest: three rounds of halving.
SLUICE_AVX512 inline __m512i spread_digits(__m512i numbers) {
  const __m512i high = _mm512_srli_epi64(_mm512_mul_epu32(numbers, _mm512_set1_epi64(109951163)), 40);
  const __m512i low = _mm512_sub_epi32(numbers, _mm512_mul_epu32(high, _mm512_set1_epi64(10000)));
  const __m512i fours = high | _mm512_slli_epi64(low, 32);
  const __m512i hundreds = _mm512_srli_epi16(_mm512_mulhi_epu16(fours, _mm512_set1_epi16(5243)), 3);
  const __m512i rest = _mm512_sub_epi16(fours, _mm512_mullo_epi16(hundreds, factor(_mm512_set1_epi16(100))));
  const __m512i twos = hundreds | _mm512_slli_epi32(rest, 16);
  const __m512i tens = _mm512_mulhi_epu16(twos, _mm512_set1_epi16(6554));
  return _mm512_sub_epi16(_mm512_slli_epi16(twos, 8), _mm512_mullo_epi16(tens, factor(_mm512_set1_epi16(2559))));
}

SLUICE_AVX512 inline __m512i trailing_zeros(__m512i digits) { return _mm512_srli_epi64(_mm512_lzcnt_epi64(digits), 3); }
SLUICE_AVX512 inline __m512i as_text(__m512i digits) { return digits | _mm512_set1_epi8('0'); }
SLUICE_AVX512 inline __m512 nearest(__m512 x) { return _mm512_roundscale_ps(x, kNearest); }
SLUICE_AVX512 inline __m512d nearest(__m512d x) { return _mm512_roundscale_pd(x, kNearest); }

SLUICE_AVX512 inline void fill(TextSlot& slot, __m256i digits, const TextSlot& pattern) {
  const __m256i places = _mm256_loadu_epi8(&pattern);
  _mm256_storeu_epi8(&slot, _mm256_mask_shuffle_epi8(places & _mm256_set1_epi8(kLiteral - 1),
                                                     ~_mm256_movepi8_mask(places), digits, places));
}

// As `fill`, for two. Their digits lie side by side.
SLUICE_AVX512 inline void fill_two(TextSlot* slots, const std::int64_t* digits, const TextSlot& first,
                                   const TextSlot& second) {
  const __m512i places =
      _mm512_inserti64x4(_mm512_castsi256_si512(_mm256_loadu_epi8(&first)), _mm256_loadu_epi8(&second), 1);
  const __m512i own_half = _mm512_maskz_set1_epi8(~std::uint64_t{0} << sizeof(TextSlot), sizeof *digits);
  _mm512_storeu_si512(slots, _mm512_shuffle_epi8(_mm512_broadcast_i32x4(_mm_loadu_epi8(digits)), places | own_half) |
                                 _mm512_subs_epu8(places, _mm512_set1_epi8(static_cast<char>(kLiteral))));
}

SLUICE_AVX512 std::uint64_t write_block(std::span<const float> values, TextSlot* slots) {
  using L = FloatLayouts;
  static const L kLayouts('1');
  std::array<std::int64_t, kBlock> texts;
  std::array<std::uint32_t, kBlock> layouts;
  std::array<std::uint32_t, kBlock> numbers;
  std::uint64_t doubts = 0;
  for (std::size_t i = 0; i < values.size(); i += 16) {
    const __m512i signed_bits = _mm512_maskz_loadu_epi32(_bzhi_u32(0xffff, values.size() - i), &values[i]);
    const __m512 x = _mm512_abs_ps(_mm512_castsi512_ps(signed_bits));
    const __m512i bits = _mm512_castps_si512(x);
    const __m512i halvings = _mm512_sub_epi32(_mm512_set1_epi32(150), _mm512_srli_epi32(bits, 23));
    const __m512i wanted = _mm512_srai_epi32(_mm512_madd_epi16(halvings, _mm512_set1_epi32(1233)), 12);
    const __m512i scale = _mm512_min_epu32(wanted, _mm512_set1_epi32(L::kLastScale));
    const __m512 power = _mm512_permutexvar_ps(scale, _mm512_loadu_ps(kFloatPowers[0].data()));
    const __m512 power_lacks = _mm512_permutexvar_ps(scale, _mm512_loadu_ps(kFloatPowers[1].data()));
    const __m512 scaled = x * power;
    const __m512 whole = nearest(scaled);
    const __m512 rest = (scaled - whole) + _mm512_fmadd_ps(x, power_lacks, _mm512_fmsub_ps(x, power, scaled));
    const __m512 carry = nearest(rest);
    const __m512 distance = _mm512_abs_ps(rest - carry);
    const __m512 binade = _mm512_castsi512_ps(bits & _mm512_set1_epi32(0x7f800000));
    const __m512 margin = _mm512_fmsub_ps(binade * 0x1p-24F, power, distance);
    const __m512 tenths = _mm512_mask_blend_ps(_mm512_movepi32_mask(_mm512_castps_si512(margin)), carry, rest) * 10;
    const __m512 last = nearest(tenths);
    const unsigned is_close =
        _mm512_cmplt_ps_mask(_mm512_abs_ps(margin), _mm512_set1_ps(0x1p-21F)) |
        _mm512_cmplt_ps_mask(_mm512_set1_ps(0.5F - 0x1p-17F), _mm512_abs_ps(tenths - last)) |
        _mm512_mask_cmpneq_ps_mask(_mm512_cmpeq_ps_mask(binade, x), distance, _mm512_setzero_ps());
    doubts |= std::uint64_t{(is_close | _mm512_cmpneq_epi32_mask(scale, wanted)) & _mm512_test_epi32_mask(bits, bits)}
              << i;

    const __m512i digits = _mm512_add_epi32(
        _mm512_mullo_epi32(_mm512_cvtps_epi32(whole), factor(_mm512_set1_epi32(10))), _mm512_cvtps_epi32(last));
    const __mmask16 under_nine = _mm512_cmplt_epi32_mask(digits, _mm512_set1_epi32(100'000'000));
    const __mmask16 under_eight = _mm512_cmplt_epi32_mask(digits, _mm512_set1_epi32(10'000'000));
    _mm512_storeu_si512(&numbers[i],
                        _mm512_min_epu32(digits, _mm512_sub_epi32(digits, _mm512_set1_epi32(100'000'000))));
    __m512i layout = _mm512_madd_epi16(scale, _mm512_set1_epi32(L::kPerScale));
    layout = _mm512_mask_add_epi32(layout, _mm512_movepi32_mask(signed_bits), layout, _mm512_set1_epi32(L::kPerSign));
    layout = _mm512_mask_add_epi32(layout, under_nine, layout, _mm512_set1_epi32(L::kPerLead));
    _mm512_storeu_si512(&layouts[i],
                        _mm512_mask_add_epi32(layout, under_eight, layout, _mm512_set1_epi32(L::kPerLead)));
  }
  for (std::size_t i = 0; i < values.size(); i += 8) {
    const __m512i digits = spread_digits(_mm512_cvtepu32_epi64(_mm256_loadu_epi32(&numbers[i])));
    _mm512_storeu_si512(&texts[i], as_text(digits));
    _mm256_storeu_epi32(
        &layouts[i], _mm256_add_epi32(_mm256_loadu_epi32(&layouts[i]), _mm512_cvtepi64_epi32(trailing_zeros(digits))));
  }
  const auto& patterns = kLayouts.patterns;
  std::size_t i = 0;
#pragma GCC unroll 4
  for (; i + 1 < values.size(); i += 2) {
    fill_two(&slots[i], &texts[i], patterns[layouts[i]], patterns[layouts[i + 1]]);
  }
  if (i < values.size()) {
    fill(slots[i], _mm256_set1_epi64x(texts[i]), patterns[layouts[i]]);
  }
  return doubts;
}

// Exact up to 10^22.
SLUICE_AVX512 inline __m512d power_of_ten(__m512i scale) {
  return _mm512_permutexvar_pd(scale, _mm512_setr_pd(1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7)) *
         _mm512_permutexvar_pd(_mm512_srli_epi64(scale, 3), _mm512_setr_pd(1, 1e8, 1e16, 0, 0, 0, 0, 0));
}

SLUICE_AVX512 std::uint64_t write_block(std::span<const double> values, TextSlot* slots) {
  using L = DoubleLayouts;
  static const L kLayouts(kFirstDigit);
  std::array<std::array<char, L::kDigits>, kBlock> texts;
  std::array<char, kBlock> first_digits;
  std::array<std::int64_t, kBlock> layouts;
  std::array<std::int64_t, kBlock> highs;
  std::array<std::int64_t, kBlock> lows;
  const __m512i eight_digits = _mm512_set1_epi64(100'000'000);
  std::uint64_t doubts = 0;
  for (std::size_t i = 0; i < values.size(); i += 8) {
    const __m512i signed_bits = _mm512_maskz_loadu_epi64(_bzhi_u32(0xff, values.size() - i), &values[i]);
    const __m512d x = _mm512_abs_pd(_mm512_castsi512_pd(signed_bits));
    const __m512i bits = _mm512_castpd_si512(x);
    const __m512i halvings = _mm512_sub_epi32(_mm512_set1_epi64(1075), _mm512_srli_epi64(bits, 52));
    const __m512i wanted = _mm512_srli_epi32(_mm512_madd_epi16(halvings, _mm512_set1_epi64(1233)), 12);
    const __m512i scale = _mm512_min_epu32(wanted, _mm512_set1_epi64(L::kLastScale));
    const __m512d power = power_of_ten(scale);
    const __m512d scaled = x * power;
    const __m512d whole = nearest(scaled);
    const __m512d rest = (scaled - whole) + _mm512_fmsub_pd(x, power, scaled);
    const __m512d carry = nearest(rest);
    const __m512d distance = _mm512_abs_pd(rest - carry);
    const __m512d binade = _mm512_castsi512_pd(bits & _mm512_set1_epi64(0x7ff0000000000000));
    const __m512d margin = _mm512_fmsub_pd(binade * 0x1p-53, power, distance);
    const __m512d tenths = _mm512_mask_blend_pd(_mm512_movepi64_mask(_mm512_castpd_si512(margin)), carry, rest) * 10;
    const __m512d last = nearest(tenths);
    const unsigned is_close =
        _mm512_cmplt_pd_mask(_mm512_abs_pd(margin), _mm512_set1_pd(0x1p-48)) |
        _mm512_cmplt_pd_mask(_mm512_set1_pd(0.5 - 0x1p-44), _mm512_abs_pd(tenths - last)) |
        _mm512_mask_cmpneq_pd_mask(_mm512_cmpeq_pd_mask(binade, x), distance, _mm512_setzero_pd());
    const unsigned is_in_range = _mm512_cmpeq_epi64_mask(scale, wanted);
    doubts |= std::uint64_t{(is_close | ~is_in_range) & _mm512_test_epi64_mask(bits, bits)} << i;

    // Seventeen digits do not fit a double, so the last eight are kept apart.
    const __m512d near_high = nearest(scaled * 1e-7);
    const __m512i high = _mm512_cvtpd_epi64(near_high);
    const __m512i low = _mm512_cvtpd_epi64(
        _mm512_fmadd_pd(_mm512_fnmadd_pd(near_high, _mm512_set1_pd(1e7), whole), _mm512_set1_pd(10), last));
    const __mmask8 borrows = _mm512_movepi64_mask(low);
    _mm512_storeu_si512(&highs[i], _mm512_mask_sub_epi64(high, borrows, high, _mm512_set1_epi64(1)));
    _mm512_storeu_si512(&lows[i], _mm512_mask_add_epi64(low, borrows, low, eight_digits));
    const __m512i layout = _mm512_mul_epu32(scale, _mm512_set1_epi64(L::kPerScale));
    _mm512_storeu_si512(&layouts[i], _mm512_mask_add_epi64(layout, _mm512_movepi64_mask(signed_bits), layout,
                                                           _mm512_set1_epi64(L::kPerSign)));
  }
  for (std::size_t i = 0; i < values.size(); i += 8) {
    const __m512i high = _mm512_loadu_si512(&highs[i]);
    const __m512i first = _mm512_srli_epi64(_mm512_mul_epu32(high, _mm512_set1_epi64(1441151881)), 57);
    const __m512i left = spread_digits(_mm512_sub_epi64(high, _mm512_mul_epu32(first, eight_digits)));
    const __m512i right = spread_digits(_mm512_loadu_si512(&lows[i]));
    _mm512_storeu_si512(&texts[i],
                        as_text(_mm512_permutex2var_epi64(left, _mm512_setr_epi64(0, 8, 1, 9, 2, 10, 3, 11), right)));
    _mm512_storeu_si512(&texts[i + 4],
                        as_text(_mm512_permutex2var_epi64(left, _mm512_setr_epi64(4, 12, 5, 13, 6, 14, 7, 15), right)));
    _mm_storeu_si64(&first_digits[i], _mm512_cvtepi64_epi8(as_text(first)));
    __m512i layout = _mm512_add_epi64(_mm512_loadu_si512(&layouts[i]), trailing_zeros(right));
    layout = _mm512_mask_add_epi64(layout, _mm512_testn_epi64_mask(right, right), layout, trailing_zeros(left));
    _mm512_storeu_si512(&layouts[i], _mm512_mask_add_epi64(layout, _mm512_testn_epi64_mask(first, first), layout,
                                                           _mm512_set1_epi64(L::kPerLead)));
  }
#pragma GCC unroll 4
  for (std::size_t i = 0; i < values.size(); ++i) {
    const TextSlot& pattern = kLayouts.patterns[layouts[i]];
    fill(slots[i], _mm256_broadcastsi128_si256(_mm_loadu_epi8(&texts[i])), pattern);
    slots[i].chars[static_cast<unsigned char>(pattern.chars[kSpare])] = first_digits[i];
  }
  return doubts;
}

}  // namespace

SLUICE_AVX512 void write_floats(std::span<const float> values, TextSlot* slots) {
  write_in_blocks(values, slots, write_block);
}

SLUICE_AVX512 void write_doubles(std::span<const double> values, TextSlot* slots) {
  write_in_blocks(values, slots, write_block);
}

}  // namespace sluice::avx512

#endif
