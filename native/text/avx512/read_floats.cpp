// Finds a list's items by masks of 64 bytes, and converts those that `read_fraction` would take, eight at a time.

#include "avx512.hpp"

#ifdef __x86_64__

#include <immintrin.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "float_list.hpp"

namespace sluice::avx512 {
namespace {

constexpr std::size_t kBytes = sizeof(__m512i);
constexpr std::size_t kChunkBytes = 32 * kBytes;
constexpr std::size_t kGroup = 8;
// A minus or what stands in its place, a digit, a point and 13 decimals.
constexpr std::size_t kReadBytes = 16;

// The items that end in a chunk of text, by their places in it.
struct Items {
  static constexpr std::size_t kMost = (kChunkBytes + kBytes) / 2;

  // Behind a blank and a minus.
  std::array<std::uint16_t, kMost> starts;
  std::array<std::uint16_t, kMost> commas;
  // A bit for each that is not a digit, a point and more digits.
  std::array<std::uint8_t, kMost / kGroup> others{};
  std::size_t count = 0;
};

// Moves each bit on by a byte, and the last one into the next vector's mask.
class Following {
 public:
  std::uint64_t operator()(std::uint64_t bits) { return (bits << 1U) | (std::exchange(last_, bits) >> 63U); }

 private:
  std::uint64_t last_ = 0;
};

// GCC would fold the next `&` into the comparison, and so make each comparison wait for the one before.
inline std::uint64_t bits_of(std::uint64_t mask) {
  asm("" : "+r"(mask));
  return mask;
}

SLUICE_AVX512 inline std::uint64_t equal(__m512i chars, char c) {
  return bits_of(_mm512_cmpeq_epi8_mask(chars, _mm512_set1_epi8(c)));
}

// For up to 32 bits.
SLUICE_AVX512 inline void note_places(std::uint64_t bits, __m512i offset, std::uint16_t* places) {
  static constexpr auto kPlaces = [] {
    std::array<std::uint8_t, kBytes> all{};
    std::iota(all.begin(), all.end(), 0);
    return all;
  }();
  const __m512i found = _mm512_maskz_compress_epi8(bits, _mm512_loadu_si512(kPlaces.data()));
  _mm512_storeu_si512(places, _mm512_add_epi16(_mm512_cvtepu8_epi16(_mm512_castsi512_si256(found)), offset));
}

// `chunk` is whole vectors, and starts at a comma. False if an item is empty, or no more than a blank and a minus.
SLUICE_AVX512 bool find_items(std::string_view chunk, Items& items) {
  Following after_comma;
  Following after_blank;
  Following after_minus;
  Following after_start;
  Following after_point;
  std::size_t starts = 0;
  std::size_t commas = 0;
  __m512i offset = _mm512_setzero_si512();
  for (std::size_t at = 0; at < chunk.size(); at += kBytes) {
    const __m512i chars = _mm512_loadu_si512(chunk.data() + at);
    const std::uint64_t comma = equal(chars, ',');
    const std::uint64_t first = after_comma(comma);
    const std::uint64_t blank = first & equal(chars, ' ');
    const std::uint64_t sign = (first ^ blank) | after_blank(blank);
    const std::uint64_t minus = sign & equal(chars, '-');
    const std::uint64_t start = (sign ^ minus) | after_minus(minus);
    if ((start & comma) != 0) {
      return false;
    }
    const std::uint64_t point = after_start(start) & equal(chars, '.');
    const std::uint64_t no_digit =
        bits_of(_mm512_cmpgt_epu8_mask(_mm512_sub_epi8(chars, _mm512_set1_epi8('0')), _mm512_set1_epi8(9)));
    // What is wrong at a comma counts against the item that it ends.
    for (std::uint64_t flaws = (no_digit & (~(comma | blank | minus | point) | after_point(point))); flaws != 0;
         flaws = _blsr_u64(flaws)) {
      const std::size_t item = commas + _mm_popcnt_u64(_bzhi_u64(comma, _tzcnt_u64(flaws))) - 1;
      items.others[item / kGroup] |= 1U << (item % kGroup);
    }
    note_places(start, offset, &items.starts[starts]);
    note_places(comma, offset, &items.commas[commas]);
    starts += _mm_popcnt_u64(start);
    commas += _mm_popcnt_u64(comma);
    offset = _mm512_add_epi16(offset, _mm512_set1_epi16(kBytes));
  }
  items.count = commas - 1;
  std::fill_n(&items.starts[items.count], kGroup, 1);
  std::fill_n(&items.commas[commas], kGroup, 0);
  return true;
}

// Every other item, each in a quarter.
SLUICE_AVX512 inline __m512i load_four(const char* chunk, const std::uint16_t* starts) {
  __m512i chars = _mm512_broadcast_i32x4(_mm_loadu_epi8(chunk + starts[0] - 1));
  chars = _mm512_inserti32x4(chars, _mm_loadu_epi8(chunk + starts[2] - 1), 1);
  chars = _mm512_inserti32x4(chars, _mm_loadu_epi8(chunk + starts[4] - 1), 2);
  return _mm512_inserti32x4(chars, _mm_loadu_epi8(chunk + starts[6] - 1), 3);
}

// The digits of each quarter, as four numbers of four. `sizes` has its item's size in each byte.
SLUICE_AVX512 inline __m512i fours_of(__m512i chars, __m512i sizes) {
  const __m512i places = _mm512_broadcast_i32x4(_mm_setr_epi8(-1, -1, 1, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
  const __m512i digits =
      _mm512_maskz_shuffle_epi8(_mm512_cmpge_epu8_mask(sizes, places), chars & _mm512_set1_epi8(15), places);
  return _mm512_madd_epi16(_mm512_maddubs_epi16(digits, _mm512_set1_epi16(0x010a)), _mm512_set1_epi32(0x00010064));
}

// Converts the group that begins at item `first`. Gives a bit for each that it has not settled.
SLUICE_AVX512 inline unsigned convert(const char* chunk, const Items& items, std::size_t first, float* floats) {
  const __m128i short_sizes =
      _mm_min_epu16(_mm_sub_epi16(_mm_loadu_epi16(&items.commas[first + 1]), _mm_loadu_epi16(&items.starts[first])),
                    _mm_set1_epi16(kReadBytes));
  const __m512i sizes = _mm512_cvtepu16_epi64(short_sizes);
  const __m512i even = load_four(chunk, &items.starts[first]);
  const __m512i odd = load_four(chunk, &items.starts[first + 1]);
  const __m512i halves =
      _mm512_madd_epi16(_mm512_packus_epi32(fours_of(even, _mm512_shuffle_epi8(sizes, _mm512_setzero_si512())),
                                            fours_of(odd, _mm512_shuffle_epi8(sizes, _mm512_set1_epi8(8)))),
                        _mm512_set1_epi32(0x00012710));
  const __m512i digits =
      _mm512_add_epi64(_mm512_mul_epu32(halves, _mm512_set1_epi64(100'000'000)), _mm512_srli_epi64(halves, 32));
  const __m512i is_cut = _mm512_srli_epi64(sizes, 4);
  const __m256 below = _mm512_cvtpd_ps(_mm512_cvtepi64_pd(digits) * 0.999999999999999e-13);
  const __m256 above = _mm512_cvtpd_ps(_mm512_cvtepi64_pd(_mm512_add_epi64(digits, is_cut)) * 1.000000000000001e-13);
  const __m512i heads = _mm512_unpacklo_epi64(even, odd);
  const __mmask8 is_negative = _mm512_cmpeq_epi64_mask(heads & _mm512_set1_epi64(0xff), _mm512_set1_epi64('-'));
  _mm256_storeu_ps(floats, _mm256_mask_or_ps(below, is_negative, below, _mm256_set1_ps(-0.0F)));
  const __mmask8 lacks_point =
      _mm512_cmpneq_epi64_mask(heads & _mm512_set1_epi64(0xff0000), _mm512_set1_epi64(std::int64_t{'.'} << 16));
  return _mm256_cmp_ps_mask(below, above, _CMP_NEQ_OQ) | lacks_point | items.others[first / kGroup];
}

}  // namespace

SLUICE_AVX512 bool read_floats(std::string_view items, std::vector<float>& floats) {
  floats.clear();
  std::size_t comma = std::min(items.find(','), items.size());
  if (!read_float_items(items.substr(0, comma), floats)) {
    return false;
  }
  while (items.size() - comma >= kBytes + kReadBytes) {
    const std::size_t bytes = std::min(kChunkBytes, (items.size() - comma - kReadBytes) / kBytes * kBytes);
    const std::string_view chunk = items.substr(comma, bytes);
    Items found;
    if (!find_items(chunk, found)) {
      return false;
    }
    if (found.count == 0) {
      break;
    }
    std::array<float, Items::kMost> read;
    for (std::size_t first = 0; first < found.count; first += kGroup) {
      const unsigned in_list = std::min(kGroup, found.count - first);
      for (unsigned left = _bzhi_u32(convert(&chunk.front(), found, first, &read[first]), in_list); left != 0;
           left = _blsr_u32(left)) {
        const std::size_t i = first + _tzcnt_u32(left);
        const auto value = read_float_item({&chunk[found.commas[i] + 1], &chunk[found.commas[i + 1]]});
        if (!value) {
          return false;
        }
        read[i] = *value;
      }
    }
    floats.insert(floats.end(), read.data(), read.data() + found.count);
    comma += found.commas[found.count];
  }
  return comma == items.size() || read_float_items(items.substr(comma + 1), floats);
}

}  // namespace sluice::avx512

#endif
