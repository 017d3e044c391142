#include "message.hpp"

#include <gtest/gtest.h>

namespace sluice {
namespace {

std::string resolved(const RelativeTarget& target, std::string_view url) {
  std::string out;
  target.append_to(out, url);
  return out;
}

TEST(RelativeTarget, KeepsTheUrlsOwnPrefixAndQuery) {
  EXPECT_EQ(resolved({}, "/score?key=A"), "/score?key=A");
  EXPECT_EQ(resolved({"/infer", "/config"}, "/infer/m/infer?next=/infer"), "/infer/m/config?next=/infer");
  EXPECT_EQ(resolved({.path_suffix = "/7", .query = "lang=de"}, "/users"), "/users/7?lang=de");
  EXPECT_EQ(resolved({.path_suffix = "/7"}, "/users/"), "/users/7");
  EXPECT_EQ(resolved({.query = "lang=de"}, "/users?key=A"), "/users?key=A&lang=de");
}

TEST(Headers, AreFoundInAnyLetterCaseAndHoldNoLineBreak) {
  Headers headers{{"Accept", "a: b"}, {"X-Empty", ""}};
  EXPECT_EQ(headers.find("ACCEPT"), "a: b");
  EXPECT_EQ(headers.find("x-empty"), "");
  EXPECT_EQ(headers.find("Acc"), std::nullopt);
  EXPECT_THROW(headers.add({"X-Row", "1\r\nHost: other"}), std::invalid_argument);
  EXPECT_EQ(headers.lines(), "Accept: a: b\r\nX-Empty: \r\n");
}

}  // namespace
}  // namespace sluice
