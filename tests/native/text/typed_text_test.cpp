#include <gtest/gtest.h>

#include "decimal_text.hpp"
#include "encodings.hpp"
#include "time_text.hpp"

namespace sluice {
namespace {

using namespace std::chrono_literals;

TEST(Times, AreReadAsServersWriteThem) {
  const auto noon = std::chrono::local_days(2024y / 2 / 29) + 12h;
  const auto expect = [](const char* text, auto clock, std::optional<std::chrono::seconds> offset) {
    const WrittenTime time = parse_time(text).value_or(WrittenTime{});
    EXPECT_EQ(time.clock, clock) << text;
    EXPECT_EQ(time.offset, offset) << text;
  };
  expect("2024-02-29", noon - 12h, {});
  expect("2024-02-29 12:00", noon, {});
  expect("2024-02-29T12:00:01.5Z", noon + 1500ms, 0s);
  expect("2024-02-29T12:00:00.123456789+05:30", noon + 123456us, 330min);
  expect("2024-02-29T12:00:00-0800", noon, -8h);
  expect("Thu, 29 Feb 2024 12:00:00 GMT", noon, 0s);
  for (const char* text : {"", "2023-02-29", "2024-2-29", "29/02/2024", "2024-02-29T24:00", "2024-02-29T12:00 x"}) {
    EXPECT_FALSE(parse_time(text)) << text;
  }
}

TEST(Decimals, FitWithoutLosingADigit) {
  EXPECT_EQ(as_decimal("-12.50", 4, 2), "-125e-1");
  EXPECT_EQ(as_decimal("0.0099E+4", 4, 2), "99e0");
  EXPECT_EQ(as_decimal("1200", 4, 0), "12e2");
  EXPECT_EQ(as_decimal("0e99999999999", 1, 1), "0");
  for (const char* text : {"100", "0.001", "1e2", "1e-3", "1e99999999999"}) {
    EXPECT_EQ(as_decimal(text, 4, 2), std::nullopt) << text;
  }
}

TEST(Base64, IsReadInLinesAndInEitherAlphabet) {
  std::vector<std::byte> bytes;
  for (const char* text : {"+/8=", "-_8", "+/\n8=\r\n"}) {
    ASSERT_TRUE(decode_base64(text, bytes)) << text;
    EXPECT_EQ(bytes, (std::vector{std::byte{0xFB}, std::byte{0xFF}}));
  }
  EXPECT_FALSE(decode_base64("a b!", bytes));
}

}  // namespace
}  // namespace sluice
