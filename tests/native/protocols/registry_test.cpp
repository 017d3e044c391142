// What must hold for every protocol, including one that is added later.

#include "registry.hpp"

#include <gmock/gmock.h>

#include "harness.hpp"

namespace sluice::testing {
namespace {

using ::testing::AnyOf;
using ::testing::HasSubstr;
using ::testing::StartsWith;

class EveryProtocol : public ::testing::TestWithParam<Protocol> {
 protected:
  Harness harness{Harness::fitting(std::string(GetParam().name))};
};

TEST_P(EveryProtocol, NamesItself) { EXPECT_THAT(harness.codec().describe(), HasSubstr(std::string(GetParam().name))); }

TEST_P(EveryProtocol, SendsARowTheSameWayEachTime) {
  const auto request_for = [&](Range row) { return std::pair(harness.encode(row).target, harness.body(row)); };
  const auto first = request_for({0, 1});
  EXPECT_NE(request_for({1, 2}), first);
  EXPECT_EQ(request_for({0, 1}), first);
}

TEST_P(EveryProtocol, FindsNoScoreInAReplyThatHoldsNone) {
  for (const char* reply : {"", "<html>", R"({"error":"no model"})"}) {
    EXPECT_THAT(harness.decode(reply, 1), AnyOf(StartsWith("error: "), StartsWith("<failed: "))) << reply;
  }
}

TEST_P(EveryProtocol, TakesNoPromiseOrPageForAnAnswer) {
  EXPECT_THAT(harness.decode({.status = 202, .body = "1234"}, {0, 1}), HasSubstr("only accepts the work"));
  EXPECT_THAT(harness.decode({.status = 204}, {0, 1}), HasSubstr("holds no score"));
  EXPECT_THAT(harness.decode("\n<!DOCTYPE html><p>Log in</p>", 1), HasSubstr("a web page"));
}

INSTANTIATE_TEST_SUITE_P(Registry, EveryProtocol, ::testing::ValuesIn(protocols().begin(), protocols().end()));

}  // namespace
}  // namespace sluice::testing
