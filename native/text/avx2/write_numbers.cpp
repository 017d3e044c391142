// number_patterns.hpp describes the method.

#include "avx2.hpp"

#ifdef __x86_64__

#include <immintrin.h>

#include <array>

#include "number_patterns.hpp"
#include "number_slots.hpp"

namespace sluice::avx2 {
namespace {

constexpr int kNearest = _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC;

// The digits of four numbers under 10^8, as text: three rounds of halving.
SLUICE_AVX2 inline __m256i spread_digits(__m256i numbers) {
  const __m256i high = _mm256_srli_epi64(_mm256_mul_epu32(numbers, _mm256_set1_epi64x(109951163)), 40);
  const __m256i low = _mm256_sub_epi32(numbers, _mm256_mul_epu32(high, _mm256_set1_epi64x(10000)));
  const __m256i fours = high | _mm256_slli_epi64(low, 32);
  const __m256i hundreds = _mm256_srli_epi16(_mm256_mulhi_epu16(fours, _mm256_set1_epi16(5243)), 3);
  const __m256i rest = _mm256_sub_epi16(fours, _mm256_mullo_epi16(hundreds, _mm256_set1_epi16(100)));
  const __m256i twos = hundreds | _mm256_slli_epi32(rest, 16);
  const __m256i tens = _mm256_mulhi_epu16(twos, _mm256_set1_epi16(6554));
  // Moving the ones up a byte is adding 256 times them.
  const __m256i digits =
      _mm256_sub_epi16(_mm256_slli_epi16(twos, 8), _mm256_mullo_epi16(tens, _mm256_set1_epi16(2559)));
  return digits | _mm256_set1_epi8('0');
}

SLUICE_AVX2 inline void store(void* to, __m256i bytes) { _mm256_storeu_si256(static_cast<__m256i*>(to), bytes); }

// The first `bytes` of 32, and then zeros.
SLUICE_AVX2 inline __m256i load(const void* from, std::size_t bytes) {
  if (bytes >= sizeof(__m256i)) [[likely]] {
    return _mm256_loadu_si256(static_cast<const __m256i*>(from));
  }
  const __m256i starts = _mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28);
  return _mm256_maskload_epi32(static_cast<const int*>(from),
                               _mm256_cmpgt_epi32(_mm256_set1_epi32(static_cast<int>(bytes)), starts));
}

SLUICE_AVX2 inline void fill(TextSlot& slot, __m256i digits, const TextSlot& pattern) {
  const __m256i places = _mm256_load_si256(reinterpret_cast<const __m256i*>(&pattern));
  store(&slot,
        _mm256_shuffle_epi8(digits, places) | _mm256_subs_epu8(places, _mm256_set1_epi8(static_cast<char>(kLiteral))));
}

// A bit for each of the first 16 digits that is not 0.
SLUICE_AVX2 inline unsigned nonzero_digits(__m256i digits) {
  return _mm_movemask_epi8(_mm_cmpgt_epi8(_mm256_castsi256_si128(digits), _mm_set1_epi8('0')));
}

SLUICE_AVX2 inline __m256 absolute(__m256 x) { return _mm256_andnot_ps(_mm256_set1_ps(-0.0F), x); }
SLUICE_AVX2 inline __m256d absolute(__m256d x) { return _mm256_andnot_pd(_mm256_set1_pd(-0.0), x); }

SLUICE_AVX2 inline __m256 look_up(const std::array<float, 16>& table, __m256i index) {
  return _mm256_blendv_ps(_mm256_permutevar8x32_ps(_mm256_loadu_ps(table.data()), index),
                          _mm256_permutevar8x32_ps(_mm256_loadu_ps(table.data() + 8), index),
                          _mm256_castsi256_ps(_mm256_slli_epi32(index, 28)));
}

SLUICE_AVX2 std::uint64_t write_block(std::span<const float> values, TextSlot* slots) {
  using L = FloatLayouts;
  static const L kLayouts('1');
  std::array<std::int64_t, kBlock> texts;
  std::array<std::uint32_t, kBlock> layouts;
  std::array<std::uint32_t, kBlock> numbers;
  std::uint64_t doubts = 0;
  // Short loops, since the processor cannot overlap the rounds of one long one.
  for (std::size_t i = 0; i < values.size(); i += 8) {
    const __m256i signed_bits = load(values.data() + i, (values.size() - i) * sizeof(float));
    const __m256 x = absolute(_mm256_castsi256_ps(signed_bits));
    const __m256i bits = _mm256_castps_si256(x);
    // 1233 / 4096 is log10(2). What is negative wraps around, and is out of range too.
    const __m256i halvings = _mm256_sub_epi32(_mm256_set1_epi32(150), _mm256_srli_epi32(bits, 23));
    const __m256i wanted = _mm256_srai_epi32(_mm256_madd_epi16(halvings, _mm256_set1_epi32(1233)), 12);
    const __m256i scale = _mm256_min_epu32(wanted, _mm256_set1_epi32(L::kLastScale));
    const __m256 power = look_up(kFloatPowers[0], scale);
    const __m256 scaled = x * power;
    const __m256 lost = _mm256_fmadd_ps(x, look_up(kFloatPowers[1], scale), _mm256_fmsub_ps(x, power, scaled));
    const __m256 whole = _mm256_round_ps(scaled, kNearest);
    const __m256 rest = (scaled - whole) + lost;
    const __m256 carry = _mm256_round_ps(rest, kNearest);
    const __m256 distance = absolute(rest - carry);
    const __m256 binade = _mm256_and_ps(x, _mm256_castsi256_ps(_mm256_set1_epi32(0x7f800000)));
    const __m256 margin = _mm256_fmsub_ps(binade * 0x1p-24F, power, distance);
    const __m256 tenths = _mm256_blendv_ps(carry, rest, margin) * 10;
    const __m256 last = _mm256_round_ps(tenths, kNearest);
    // A power of two is nearer to one neighbour.
    const auto is_close =
        (absolute(margin) < 0x1p-21F) | (absolute(tenths - last) > 0.5F - 0x1p-17F) | ((binade == x) & (distance != 0));
    const __m256i is_doubtful = _mm256_andnot_si256(_mm256_cmpeq_epi32(bits, _mm256_setzero_si256()),
                                                    __m256i(is_close) | ~_mm256_cmpeq_epi32(scale, wanted));
    doubts |= static_cast<std::uint64_t>(_mm256_movemask_ps(_mm256_castsi256_ps(is_doubtful))) << i;

    store(&numbers[i], _mm256_add_epi32(_mm256_mullo_epi32(_mm256_cvtps_epi32(whole), _mm256_set1_epi32(10)),
                                        _mm256_cvtps_epi32(last)));
    const __m256i of_sign = _mm256_srai_epi32(signed_bits, 31) & _mm256_set1_epi32(L::kPerSign);
    store(&layouts[i], _mm256_add_epi32(of_sign, _mm256_madd_epi16(scale, _mm256_set1_epi32(L::kPerScale))));
  }
  for (std::size_t i = 0; i < values.size(); i += 8) {
    const __m256i digits = load(&numbers[i], sizeof(__m256i));
    const __m256i has_nine = _mm256_cmpgt_epi32(digits, _mm256_set1_epi32(99'999'999));
    const __m256i has_eight = _mm256_cmpgt_epi32(digits, _mm256_set1_epi32(9'999'999));
    const __m256i eight = _mm256_sub_epi32(digits, has_nine & _mm256_set1_epi32(100'000'000));
    store(&texts[i], spread_digits(_mm256_cvtepu32_epi64(_mm256_castsi256_si128(eight))));
    store(&texts[i + 4], spread_digits(_mm256_cvtepu32_epi64(_mm256_extracti128_si256(eight, 1))));
    const __m256i per_lead = _mm256_set1_epi32(L::kPerLead);
    const __m256i of_lead =
        _mm256_add_epi32(_mm256_andnot_si256(has_nine, per_lead), _mm256_andnot_si256(has_eight, per_lead));
    store(&layouts[i], _mm256_add_epi32(load(&layouts[i], sizeof(__m256i)), of_lead));
  }
#pragma GCC unroll 4
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::uint64_t zeros = _lzcnt_u64(texts[i] ^ 0x3030303030303030) / 8;
    fill(slots[i], _mm256_set1_epi64x(texts[i]), kLayouts.patterns[layouts[i] + zeros]);
  }
  return doubts;
}

// Exact up to 10^22. Those up to 10^7 have no bit in their lower half.
SLUICE_AVX2 inline __m256d power_of_ten(__m256i scale) {
  const __m256i upper_halves =
      _mm256_setr_epi32(0x3ff00000, 0x40240000, 0x40590000, 0x408f4000, 0x40c38800, 0x40f86a00, 0x412e8480, 0x416312d0);
  const __m256d small = _mm256_castsi256_pd(_mm256_slli_epi64(_mm256_permutevar8x32_epi32(upper_halves, scale), 32));
  const __m256d middle =
      _mm256_blendv_pd(_mm256_set1_pd(1), _mm256_set1_pd(1e8), _mm256_castsi256_pd(_mm256_slli_epi64(scale, 60)));
  return small * _mm256_blendv_pd(middle, _mm256_set1_pd(1e16), _mm256_castsi256_pd(_mm256_slli_epi64(scale, 59)));
}

// The lower half of each lane.
SLUICE_AVX2 inline __m256i as_integers(__m256d whole) { return _mm256_castpd_si256(whole + 0x1p52); }

SLUICE_AVX2 std::uint64_t write_block(std::span<const double> values, TextSlot* slots) {
  using L = DoubleLayouts;
  static const L kLayouts(kFirstDigit);
  struct Head {
    std::uint32_t layout;
    std::uint32_t first_digit;
  };
  std::array<std::array<char, L::kDigits>, kBlock> texts;
  std::array<Head, kBlock> heads;
  std::array<double, kBlock> highs;
  std::array<double, kBlock> lows;
  std::uint64_t doubts = 0;
  for (std::size_t i = 0; i < values.size(); i += 4) {
    const __m256i signed_bits = load(values.data() + i, (values.size() - i) * sizeof(double));
    const __m256d x = absolute(_mm256_castsi256_pd(signed_bits));
    const __m256i bits = _mm256_castpd_si256(x);
    const __m256i halvings = _mm256_sub_epi32(_mm256_set1_epi64x(1075), _mm256_srli_epi64(bits, 52));
    const __m256i wanted = _mm256_srli_epi32(_mm256_madd_epi16(halvings, _mm256_set1_epi64x(1233)), 12);
    const __m256i scale = _mm256_min_epu32(wanted, _mm256_set1_epi64x(L::kLastScale));
    const __m256d power = power_of_ten(scale);
    const __m256d scaled = x * power;
    const __m256d whole = _mm256_round_pd(scaled, kNearest);
    const __m256d rest = (scaled - whole) + _mm256_fmsub_pd(x, power, scaled);
    const __m256d carry = _mm256_round_pd(rest, kNearest);
    const __m256d distance = absolute(rest - carry);
    const __m256d binade = _mm256_and_pd(x, _mm256_castsi256_pd(_mm256_set1_epi64x(0x7ff0000000000000)));
    const __m256d margin = _mm256_fmsub_pd(binade * 0x1p-53, power, distance);
    const __m256d tenths = _mm256_blendv_pd(carry, rest, margin) * 10;
    const __m256d last = _mm256_round_pd(tenths, kNearest);
    const auto is_close =
        (absolute(margin) < 0x1p-48) | (absolute(tenths - last) > 0.5 - 0x1p-44) | ((binade == x) & (distance != 0));
    const __m256i is_doubtful = _mm256_andnot_si256(_mm256_cmpeq_epi64(bits, _mm256_setzero_si256()),
                                                    __m256i(is_close) | ~_mm256_cmpeq_epi64(scale, wanted));
    doubts |= static_cast<std::uint64_t>(_mm256_movemask_pd(_mm256_castsi256_pd(is_doubtful))) << i;

    // Seventeen digits do not fit a double, so the last eight are kept apart. They may be negative for now.
    const __m256d high = _mm256_round_pd(scaled * 1e-7, kNearest);
    _mm256_storeu_pd(&highs[i], high);
    _mm256_storeu_pd(&lows[i],
                     _mm256_fmadd_pd(_mm256_fnmadd_pd(high, _mm256_set1_pd(1e7), whole), _mm256_set1_pd(10), last));
    const __m256i of_sign = _mm256_mul_epu32(_mm256_srli_epi64(signed_bits, 63), _mm256_set1_epi64x(L::kPerSign));
    store(&heads[i], _mm256_add_epi32(of_sign, _mm256_mul_epu32(scale, _mm256_set1_epi64x(L::kPerScale))));
  }
  for (std::size_t i = 0; i < values.size(); i += 4) {
    const __m256d borrows = _mm256_cmp_pd(_mm256_loadu_pd(&lows[i]), _mm256_setzero_pd(), _CMP_LT_OQ);
    const __m256i low = as_integers(_mm256_loadu_pd(&lows[i]) + _mm256_and_pd(borrows, _mm256_set1_pd(1e8)));
    const __m256i high = _mm256_add_epi32(as_integers(_mm256_loadu_pd(&highs[i])), _mm256_castpd_si256(borrows));
    const __m256i first = _mm256_srli_epi64(_mm256_mul_epu32(high, _mm256_set1_epi64x(1441151881)), 57);
    const __m256i middle = _mm256_sub_epi32(high, _mm256_mul_epu32(first, _mm256_set1_epi64x(100'000'000)));
    const __m256i lower_halves = _mm256_set1_epi64x(0xffffffff);
    const __m256i left = _mm256_permute4x64_epi64(spread_digits(middle & lower_halves), 0xd8);
    const __m256i right = _mm256_permute4x64_epi64(spread_digits(low & lower_halves), 0xd8);
    store(&texts[i], _mm256_unpacklo_epi64(left, right));
    store(&texts[i + 2], _mm256_unpackhi_epi64(left, right));
    const __m256i of_lead = _mm256_cmpeq_epi64(first, _mm256_setzero_si256()) & _mm256_set1_epi64x(L::kPerLead);
    const __m256i digit = _mm256_slli_epi64(first | _mm256_set1_epi64x('0'), 32);
    store(&heads[i], _mm256_add_epi32(load(&heads[i], sizeof(__m256i)), of_lead | digit));
  }
#pragma GCC unroll 4
  for (std::size_t i = 0; i < values.size(); ++i) {
    const __m256i digits = _mm256_broadcastsi128_si256(_mm_loadu_si128(reinterpret_cast<const __m128i*>(&texts[i])));
    const TextSlot& pattern = kLayouts.patterns[heads[i].layout + _lzcnt_u32(nonzero_digits(digits)) - L::kDigits];
    fill(slots[i], digits, pattern);
    slots[i].chars[static_cast<unsigned char>(pattern.chars[kSpare])] = static_cast<char>(heads[i].first_digit);
  }
  return doubts;
}

SLUICE_AVX2 std::uint64_t write_block(std::span<const std::int64_t> values, TextSlot* slots) {
  static const auto kPatterns = integer_patterns();
  std::array<std::int64_t, kBlock> texts;
  std::uint64_t doubts = 0;
  for (std::size_t i = 0; i < values.size(); i += 4) {
    const __m256i x = load(values.data() + i, (values.size() - i) * sizeof(std::int64_t));
    const __m256i is_negative = _mm256_cmpgt_epi64(_mm256_setzero_si256(), x);
    const __m256i magnitude = _mm256_sub_epi64(x ^ is_negative, is_negative);
    // The least integer stays negative.
    const __m256i is_long = _mm256_cmpgt_epi64(magnitude, _mm256_set1_epi64x(99'999'999)) | magnitude;
    doubts |= static_cast<std::uint64_t>(_mm256_movemask_pd(_mm256_castsi256_pd(is_long))) << i;
    store(&texts[i], spread_digits(magnitude));
  }
#pragma GCC unroll 4
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::uint64_t zeros = _tzcnt_u64((texts[i] ^ 0x3030303030303030) | (std::int64_t{1} << 56)) / 8;
    fill(slots[i], _mm256_set1_epi64x(texts[i]), kPatterns[(values[i] < 0 ? 8 : 0) + zeros]);
  }
  return doubts;
}

}  // namespace

SLUICE_AVX2 void write_floats(std::span<const float> values, TextSlot* slots) {
  write_in_blocks(values, slots, write_block);
}
SLUICE_AVX2 void write_doubles(std::span<const double> values, TextSlot* slots) {
  write_in_blocks(values, slots, write_block);
}
SLUICE_AVX2 void write_integers(std::span<const std::int64_t> values, TextSlot* slots) {
  write_in_blocks(values, slots, write_block);
}

}  // namespace sluice::avx2

#endif
