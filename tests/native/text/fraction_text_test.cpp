#include "fraction_text.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "number_text.hpp"

namespace sluice {
namespace {

TEST(FractionText, AgreesWithTheGeneralReader) {
  std::mt19937_64 random(20260101);  // NOLINT(bugprone-random-generator-seed)
  std::uniform_real_distribution<float> spread(-9, 9);
  constexpr int kSamples = 30000;
  int read = 0;
  for (int i = 0; i < kSamples; ++i) {
    const float value = std::ldexp(spread(random), -(i % 11));
    const double halfway = (double{value} + std::nextafter(value, 10.0F)) / 2;
    for (const double number : {double{value}, halfway}) {
      const std::string text = fmt::format("{:.{}f}", number, 6 + (i % 17));
      if (const auto fraction = read_fraction(text)) {
        ASSERT_EQ(fraction, convert_text<float>(text)) << text;
        ++read;
      }
    }
  }
  EXPECT_GT(read, kSamples);
}

TEST(FractionText, TakesEveryLength) {
  for (std::string text = "-0.250000"; text.size() <= 25; text += '1') {
    EXPECT_EQ(read_fraction(text), parse_as<float>(text)) << text;
  }
}

TEST(FractionText, LeavesOtherFormsAlone) {
  for (const char* text : {"", "-", "0.5", "12.345678", "123456789", "1.2345e-5", "1.234567890123e-5", "-Infinity",
                           "1.2345678901234567E+10", "1.23456789012345e-00000000000005", "0.00000000000000000001"}) {
    EXPECT_EQ(read_fraction(text), std::nullopt) << text;
  }
}

}  // namespace
}  // namespace sluice
