#include "text_writer.hpp"

#include <gtest/gtest.h>

#include <bit>
#include <limits>
#include <random>

#include "encodings.hpp"
#include "json_document.hpp"
#include "number_text.hpp"

namespace sluice {
namespace {

std::mt19937_64 seeded() { return std::mt19937_64(20260101); }  // NOLINT(bugprone-random-generator-seed)

template <typename T>
std::string written(T value) {
  TextWriter out;
  out.numbers<T>({&value, 1}, "NaN");
  out.drop_comma();
  return out.take();
}

// As most servers read it: first as a double.
template <typename T>
void expect_round_trip(T value) {
  const std::string text = written(value);
  ASSERT_EQ(json::Document(text).error(), "") << text;
  ASSERT_FALSE(is_integer_text(text)) << text;
  if (!std::isnan(value)) {
    ASSERT_EQ(static_cast<T>(parse_as<double>(text).value()), value) << text;
    ASSERT_EQ(parse_as<T>(text), value) << text;
    ASSERT_EQ(text.starts_with('-'), std::signbit(value)) << text;
  }
}

template <typename T>
void expect_edges_round_trip() {
  using Limits = std::numeric_limits<T>;
  for (const T edge : {T{0}, T{1e8}, T{0x1p53}, T{1e22}, Limits::denorm_min(), Limits::max(), Limits::infinity()}) {
    expect_round_trip(edge);
    expect_round_trip(-edge);
    expect_round_trip(std::nextafter(edge, T{1}));
  }
}

TEST(TextWriter, NumbersReadBackUnchanged) {
  auto random = seeded();
  for (int i = 0; i < 20000 && !HasFailure(); ++i) {
    expect_round_trip(std::bit_cast<float>(static_cast<std::uint32_t>(random())));
    expect_round_trip(std::bit_cast<double>(random()));
    const auto whole = static_cast<std::int64_t>(random()) >> (i % 64);
    ASSERT_EQ(written(whole), std::to_string(whole));
  }
  expect_edges_round_trip<float>();
  expect_edges_round_trip<double>();
  expect_round_trip(7.038531e-26F);
  expect_round_trip(-7.038531e-26F);
  EXPECT_EQ(written(std::numeric_limits<std::int64_t>::min()), "-9223372036854775808");
  EXPECT_EQ(written(std::numeric_limits<std::uint64_t>::max()), "18446744073709551615");
}

// A model that reads doubles must see 0.1, as the user does, and not 0.100000001.
TEST(TextWriter, AFloatOfSixDigitsIsWrittenWithThem) {
  auto random = seeded();
  for (int i = 0; i < 20000; ++i) {
    const std::string text = std::to_string((random() % 100000 * 10) + 1) + "e-" + std::to_string(1 + (i % 30));
    ASSERT_EQ(parse_as<double>(written(parse_as<float>(text).value())), parse_as<double>(text)) << text;
  }
}

TEST(TextWriter, WholeFloatsKeepAllTheirDigits) {
  EXPECT_EQ(written(123456792.0F), "123456792.0");
  EXPECT_EQ(written(-0.0), "-0.0");
}

TEST(TextWriter, NumbersLookAsPeopleWriteThem) {
  for (const char* text : {"19.99", "-0.125", "0.0001", "1200.0", "1e-5", "-1.25e-7", "1e16", "3.5e38"}) {
    EXPECT_EQ(written(parse_as<double>(text).value()), text);
  }
  EXPECT_EQ(written(19.99F), "19.99");
}

TEST(TextWriter, AnyTextStaysOneJsonText) {
  const std::vector<std::string> pieces{"\"", "\\", "\n", {'\0'}, "\x1f", "\x7f", "🏥", "é", "],", "\\u", "a"};
  auto random = seeded();
  for (int i = 0; i < 500; ++i) {
    std::string text;
    for (auto left = random() % (i == 0 ? 100000 : 12); left > 0; --left) {
      text += pieces[random() % pieces.size()];
    }
    ASSERT_TRUE(is_utf8(text));
    const std::string quoted = json_quoted(text);
    ASSERT_EQ(json::Document(quoted).root().text(), text);
  }
}

TEST(Base64, IsReadWithOrWithoutItsPadding) {
  const auto decoded = [](std::string_view text) {
    std::vector<std::byte> bytes;
    return decode_base64(text, bytes) ? std::string(reinterpret_cast<const char*>(bytes.data()), bytes.size()) : "no";
  };
  EXPECT_EQ(decoded(""), "");
  EXPECT_EQ(decoded("c3RheXM="), "stays");
  EXPECT_EQ(decoded("c3RheXM"), "stays");
  EXPECT_EQ(decoded("YQ=="), "a");
  for (const char* broken : {"c3Rh!XM=", "YQ==YQ==", "c3Rhe", " c3RheXM", "c3Rh eXM="}) {
    EXPECT_EQ(decoded(broken), "no") << broken;
  }
}

}  // namespace
}  // namespace sluice
