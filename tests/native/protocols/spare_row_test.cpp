// The row that mlflow adds where a text column has only nulls, and when it goes without.

#include <gmock/gmock.h>

#include "harness.hpp"

namespace sluice::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;

constexpr Range kNull{0, 1};
constexpr Range kKnown{2, 3};
constexpr const char* kGuessed = R"([[null,1],["new",1]])";
constexpr const char* kPadded = R"([[null,1],["known",1]])";
constexpr const char* kAlone = "[[null,1]]";

class SpareRows : public ::testing::Test {
 protected:
  SpareRows() { mlflow.scalars("t", Type::Text, {"null", "new", "known"}).scalars("n", Type::Int32, {"1", "2", "3"}); }

  // Whether the codec asks for another try.
  bool refuse(const char* expected) {
    const Request request = mlflow.encode(kNull);
    EXPECT_THAT(request.text, HasSubstr(expected));
    return mlflow.codec().adapt(request, 1, {.status = 400});
  }

  std::string answer(const char* expected, const char* reply, Range rows = kNull) {
    EXPECT_THAT(mlflow.body(rows), HasSubstr(expected));
    return mlflow.decode({.status = 200, .body = reply}, rows);
  }

  Harness mlflow{"mlflow"};
};

TEST_F(SpareRows, AreLeftOutAfterARefusedGuessUntilATextIsKnown) {
  EXPECT_TRUE(refuse(kGuessed));
  EXPECT_THAT(answer(kAlone, "[32]"), StartsWith("<retried: "));
  EXPECT_TRUE(refuse(kGuessed));
  EXPECT_EQ(answer(kAlone, "[32]"), "32");
  EXPECT_FALSE(refuse(kAlone));
  EXPECT_EQ(answer("known", "[5]", kKnown), "5");
  EXPECT_EQ(answer(kPadded, "[12,5]"), "12");
}

TEST_F(SpareRows, StayAfterABadRow) {
  EXPECT_TRUE(refuse(kGuessed));
  EXPECT_FALSE(refuse(kAlone));
  EXPECT_EQ(answer(kGuessed, "[12,5]"), "12");
}

TEST_F(SpareRows, StayAfterAColdStartThatEndsBetweenTheTwoTries) {
  EXPECT_TRUE(refuse(kGuessed));
  EXPECT_THAT(answer(kAlone, "[32]"), StartsWith("<retried: "));
  EXPECT_EQ(answer(kGuessed, "[12,5]"), "12");
}

TEST_F(SpareRows, AreLeftOutForAModelThatAnswersForOneRow) {
  EXPECT_EQ(answer("known", "[5]", kKnown), "5");
  EXPECT_THAT(answer(kPadded, "[5]"), StartsWith("<retried: "));
  EXPECT_EQ(answer(kAlone, "[32]"), "32");
  EXPECT_EQ(answer(kAlone, "[32]"), "32");
}

TEST_F(SpareRows, AreLeftOutForAModelThatRefusesTwoRows) {
  EXPECT_EQ(answer("known", "[5]", kKnown), "5");
  EXPECT_TRUE(refuse(kPadded));
  EXPECT_EQ(answer(kAlone, "[32]"), "32");
  EXPECT_EQ(answer(kAlone, "[32]"), "32");
}

TEST_F(SpareRows, StayForAModelThatHasTakenOne) {
  EXPECT_EQ(answer("known", "[5]", kKnown), "5");
  EXPECT_EQ(answer(kPadded, "[12,5]"), "12");
  EXPECT_TRUE(refuse(kPadded));
  EXPECT_EQ(answer(kAlone, "[32]"), "32");
  EXPECT_EQ(answer(kPadded, "[12,5]"), "12");
}

}  // namespace
}  // namespace sluice::testing
