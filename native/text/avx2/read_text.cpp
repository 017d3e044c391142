// Each of these goes as far as whole vectors reach, and leaves the rest to the scalar kernel.

#include "avx2.hpp"

#ifdef __x86_64__

#include <immintrin.h>

#include <algorithm>
#include <array>

#include "float_list.hpp"

namespace sluice::avx2 {
namespace {

constexpr std::size_t kBytes = sizeof(__m256i);

SLUICE_AVX2 inline __m256i load(const char* from) { return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from)); }
SLUICE_AVX2 inline __m256i equal(__m256i chars, char c) { return _mm256_cmpeq_epi8(chars, _mm256_set1_epi8(c)); }
SLUICE_AVX2 inline std::uint32_t bits_of(__m256i mask) { return _mm256_movemask_epi8(mask); }

SLUICE_AVX2 inline __m256i between(__m256i chars, char first, char last) {
  const __m256i from_first = _mm256_sub_epi8(chars, _mm256_set1_epi8(first));
  return _mm256_cmpeq_epi8(_mm256_min_epu8(from_first, _mm256_set1_epi8(static_cast<char>(last - first))), from_first);
}

// Items of a list, up to their commas.
constexpr std::size_t kItems = 128;
// The commas in 64 bytes are noted eight at a time.
using Commas = std::array<const char*, kItems + 64 + 8>;

// Moves `at` on, until there are kItems or it is past `last`.
SLUICE_AVX2 std::size_t find_commas(const char*& at, const char* last, Commas& commas) {
  std::size_t count = 0;
  for (; count < kItems && at <= last; at += 2 * kBytes) {
    std::uint64_t found =
        bits_of(equal(load(at), ',')) | (std::uint64_t{bits_of(equal(load(at + kBytes), ','))} << 32U);
    const std::size_t until = count + _mm_popcnt_u64(found);
    for (; count < until; count += 8) {
      for (std::size_t i = 0; i < 8; ++i, found = _blsr_u64(found)) {
        commas[count + i] = at + _tzcnt_u64(found);
      }
    }
    count = until;
  }
  return count;
}

struct Fraction {
  // A digit and 14 decimals, in two halves.
  std::int32_t high;
  std::int32_t low;
};

constexpr std::uint32_t kMinus = 1U << 31U;
constexpr std::uint32_t kIsOther = 2;
constexpr std::uint32_t kIsCut = 1;

// Takes a digit, a point and more digits apart, with a blank and a minus before them or not. Gives the flags above.
SLUICE_AVX2 inline std::uint32_t split_fraction(const char* at, const char* end, Fraction& fraction) {
  at += *at == ' ' ? 1 : 0;
  const std::uint32_t minus = *at == '-' ? 1 : 0;
  at += minus;
  const auto size = static_cast<std::uint32_t>(std::min<std::size_t>(end - at, kBytes));
  const __m256i chars = load(at);
  const std::uint32_t others = _bzhi_u32(~bits_of(between(chars, '0', '9')), size);
  const std::uint32_t flaws = (others ^ 2U) | (static_cast<unsigned char>(at[1]) ^ '.') | ((size - 3) > kBytes - 4);
  const __m128i places = _mm_setr_epi8(-1, 0, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  const __m128i digits = _mm_shuffle_epi8(_mm256_castsi256_si128(chars), places) & _mm_set1_epi8(15) &
                         _mm_cmpgt_epi8(_mm_set1_epi8(static_cast<char>(size)), places);
  const __m128i fours = _mm_madd_epi16(_mm_maddubs_epi16(digits, _mm_set1_epi16(0x010a)), _mm_set1_epi32(0x00010064));
  _mm_storeu_si64(&fraction, _mm_madd_epi16(_mm_packus_epi32(fours, fours), _mm_set1_epi32(0x00012710)));
  return (minus * kMinus) | (flaws != 0 ? kIsOther : 0) | (size > 16 ? kIsCut : 0);
}

// As `read_fraction`, for four. Gives a bit for each that it has not settled.
SLUICE_AVX2 inline std::uint32_t join_fractions(const Fraction* fractions, const std::uint32_t* all_flags,
                                                float* floats) {
  const __m256i halves = _mm256_permutevar8x32_epi32(load(reinterpret_cast<const char*>(fractions)),
                                                     _mm256_setr_epi32(0, 2, 4, 6, 1, 3, 5, 7));
  const __m256d digits = _mm256_fmadd_pd(_mm256_cvtepi32_pd(_mm256_castsi256_si128(halves)), _mm256_set1_pd(1e8),
                                         _mm256_cvtepi32_pd(_mm256_extracti128_si256(halves, 1)));
  const __m128i flags = _mm_loadu_si128(reinterpret_cast<const __m128i*>(all_flags));
  const __m128 below = _mm256_cvtpd_ps(digits * 0.999999999999999e-14);
  const __m128 above =
      _mm256_cvtpd_ps((digits + _mm256_cvtepi32_pd(flags & _mm_set1_epi32(kIsCut))) * 1.000000000000001e-14);
  _mm_storeu_ps(floats, _mm_or_ps(below, _mm_castsi128_ps(flags & _mm_set1_epi32(static_cast<int>(kMinus)))));
  return _mm_movemask_ps(_mm_or_ps(_mm_cmpneq_ps(below, above), _mm_castsi128_ps(_mm_slli_epi32(flags, 30))));
}

}  // namespace

SLUICE_AVX2 std::size_t find_escape(std::string_view text) {
  if (text.size() < kBytes) {
    return scalar_kernels().find_escape(text);
  }
  for (std::size_t next = 0; next < text.size(); next += kBytes) {
    const std::size_t at = std::min(next, text.size() - kBytes);
    const __m256i chars = load(text.data() + at);
    if (const std::uint32_t found = bits_of(between(chars, 0, ' ' - 1) | equal(chars, '"') | equal(chars, '\\'))) {
      return at + _tzcnt_u32(found);
    }
  }
  return text.size();
}

SLUICE_AVX2 bool read_floats(std::string_view items, std::vector<float>& floats) {
  // Two vectors in which to find a comma, and from there a blank, a minus and one more.
  constexpr std::size_t kReach = (3 * kBytes) + 2;
  floats.clear();
  const char* start = items.data();
  for (const char* at = start; items.size() >= kReach && at <= items.end() - kReach;) {
    Commas commas;
    std::array<Fraction, Commas().size()> fractions;
    std::array<std::uint32_t, Commas().size()> flags;
    const std::size_t count = find_commas(at, items.end() - kReach, commas);
    const char* const first = start;
    for (std::size_t i = 0; i < count; start = commas[i++] + 1) {
      flags[i] = split_fraction(start, commas[i], fractions[i]);
    }
    std::fill_n(&fractions[count], 3, Fraction{});
    std::fill_n(&flags[count], 3, 0);
    std::array<float, Commas().size()> read;
    for (std::size_t four = 0; four < count; four += 4) {
      for (auto left = join_fractions(&fractions[four], &flags[four], &read[four]); left != 0; left = _blsr_u32(left)) {
        const std::size_t i = four + _tzcnt_u32(left);
        const std::optional<float> value = read_float_item({i == 0 ? first : commas[i - 1] + 1, commas[i]});
        if (!value) {
          return false;
        }
        read[i] = *value;
      }
    }
    floats.insert(floats.end(), read.data(), read.data() + count);
  }
  return read_float_items({start, items.end()}, floats);
}

SLUICE_AVX2 bool read_base64(std::string_view groups, std::byte* bytes) {
  // Each half is stored whole, so four bytes more must be in the output.
  for (; groups.size() >= kBytes + 8; groups.remove_prefix(kBytes), bytes += 24) {
    const __m256i chars = load(groups.begin());
    // None of these is 0, so a character of no kind shows.
    const __m256i shift =
        (between(chars, 'A', 'Z') & _mm256_set1_epi8(-'A')) | (between(chars, 'a', 'z') & _mm256_set1_epi8(26 - 'a')) |
        (between(chars, '0', '9') & _mm256_set1_epi8(52 - '0')) | (equal(chars, '+') & _mm256_set1_epi8(62 - '+')) |
        (equal(chars, '/') & _mm256_set1_epi8(63 - '/'));
    if (bits_of(equal(shift, 0)) != 0) {
      return false;
    }
    const __m256i twelves = _mm256_maddubs_epi16(_mm256_add_epi8(chars, shift), _mm256_set1_epi16(0x0140));
    const __m256i order =
        _mm256_broadcastsi128_si256(_mm_setr_epi8(2, 1, 0, 6, 5, 4, 10, 9, 8, 14, 13, 12, 0, 0, 0, 0));
    const __m256i packed = _mm256_shuffle_epi8(_mm256_madd_epi16(twelves, _mm256_set1_epi32(0x00011000)), order);
    _mm_storeu_si128(reinterpret_cast<__m128i*>(bytes), _mm256_castsi256_si128(packed));
    _mm_storeu_si128(reinterpret_cast<__m128i*>(bytes + 12), _mm256_extracti128_si256(packed, 1));
  }
  return scalar_kernels().read_base64(groups, bytes);
}

}  // namespace sluice::avx2

#endif
