#include "stall_watch.hpp"

#include <gmock/gmock.h>

#include <vector>

namespace sluice {
namespace {

using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class Stalls : public ::testing::Test {
 protected:
  // The warnings within `time`, during which each attempt fails with `failure` unless that is empty.
  std::vector<std::string> during(Duration time, std::size_t calls, std::size_t in_flight,
                                  const std::string& failure = "") {
    std::vector<std::string> warnings;
    for (const TimePoint end = now_ + time; now_ < end; now_ += 100ms) {
      if (!failure.empty()) {
        watch_.on_failure(failure, now_);
      }
      if (const std::optional<std::string> warning = watch_.check(calls, in_flight, succeeded_at_, now_)) {
        warnings.push_back(*warning);
      }
    }
    return warnings;
  }

  void succeed() { succeeded_at_ = now_; }

 private:
  StallWatch watch_;
  TimePoint now_{1h};
  TimePoint succeeded_at_ = kLongAgo;
};

TEST_F(Stalls, AreReportedOnceEachWithTheirCause) {
  EXPECT_THAT(during(10s, 3, 0, "answered 429"), IsEmpty());
  EXPECT_THAT(during(5min, 3, 0, "answered 429"), ElementsAre(AllOf(HasSubstr("for 10 s"), HasSubstr("answered 429"))));
  succeed();
  EXPECT_THAT(during(11s, 3, 0, "answered 503"), ElementsAre(HasSubstr("answered 503")));
}

TEST_F(Stalls, AreNotIdleTimeOrSlowProgress) {
  EXPECT_THAT(during(1h, 0, 0), IsEmpty());
  for (int i = 0; i < 10; ++i) {
    EXPECT_THAT(during(9s, 1, 1, "answered 429"), IsEmpty());
    succeed();
  }
}

TEST_F(Stalls, OfASlowModelAreRarelyReported) {
  EXPECT_THAT(during(20s, 2, 2), ElementsAre(HasSubstr("yet to answer 2 requests")));
  succeed();
  EXPECT_THAT(during(20s, 2, 2), IsEmpty());
  EXPECT_THAT(during(1s, 2, 1, "did not answer within 20000 ms"), ElementsAre(HasSubstr("did not answer")));
}

TEST_F(Stalls, BlameNoFailureOfAnEarlierJob) {
  EXPECT_THAT(during(1s, 1, 0, "answered 500"), IsEmpty());
  EXPECT_THAT(during(1min, 0, 0), IsEmpty());
  EXPECT_THAT(during(11s, 1, 0), ElementsAre(HasSubstr("wait for a limit")));
}

}  // namespace
}  // namespace sluice
