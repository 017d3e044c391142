// Requests that must not be repeated: the one that submits a job, and any with repeatable=false.

#include "rest_job.hpp"

namespace sluice::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Pair;

class Jobs : public ::testing::Test {
 protected:
  Jobs() {
    job.world.add_server({.answer = [this](const Seen& seen) {
      if (seen.method == "POST") {
        const std::size_t row = number_after(seen.body, ":\"");
        ++submits[row];
        last_done = std::max(last_done, job.world.now()) + job_time;
        done_at[row] = is_queue ? last_done : job.world.now() + job_time;
        return accept(formatted("/jobs/{}", row));
      }
      ++polls;
      const std::size_t row = number_after(seen.target, "/jobs/");
      return job.world.now() < done_at[row] ? pending : result(row);
    }});
  }

  static Texts numbers(std::size_t rows) {
    Texts all(rows);
    std::ranges::generate(all, [row = 0]() mutable { return std::to_string(row++); });
    return all;
  }

  RestJob job{"/jobs"};
  Duration job_time = 20s;
  bool is_queue = false;
  std::function<Reply(const std::string&)> accept = [](const std::string& url) { return moved(202, url); };
  Reply pending{.status = 202};
  std::function<Reply(std::size_t)> result = [](std::size_t row) { return ok(std::to_string(row)); };

  std::map<std::size_t, int> submits;
  std::size_t polls = 0;
  std::map<std::size_t, TimePoint> done_at;
  TimePoint last_done = kLongAgo;
};

TEST_F(Jobs, AllRunAtOnceOverOneConnection) {
  job.config.concurrency = 1;
  pending.headers.add({"Retry-After", "25"});
  EXPECT_EQ(job.run(200), numbers(200));
  EXPECT_THAT(submits, Each(Pair(::testing::_, 1)));
  EXPECT_EQ(polls, 2 * 200);
  EXPECT_LT(job.world.elapsed(), 30s);
}

TEST_F(Jobs, AreNamedInTheReplyAndPolledWhileRetryWhenMatches) {
  job.options.poll = "urls.get";
  *job.options.retry_when.emplace_back(std::make_unique<wire::ConditionT>()) = {.path = {"state"}, .value = "busy"};
  accept = [](const std::string& url) {
    return ok(formatted(R"({{"state":"busy","{}":{{"get":"{}"}}}})", url.ends_with('2') ? "other" : "urls", url));
  };
  pending = ok(R"({"state":"busy"})");
  EXPECT_THAT(job.run(4), ElementsAre("0", "1", "reply", "3"));
  EXPECT_THAT(job.message(2), HasSubstr("Check poll"));
  EXPECT_THAT(submits, Each(Pair(::testing::_, 1)));
  EXPECT_LT(polls, 3 * 12);
}

TEST_F(Jobs, AreNotSubmittedAgainWhenPollsFail) {
  job.config.repeatable = false;
  job.world.servers[0].faults = {{.kind = Fault::Kind::kStatus, .from = 2s, .until = 1min, .status = 500, .share = 0.3},
                                 {.kind = Fault::Kind::kRefuse, .from = 10s, .until = 30s}};
  result = [](std::size_t row) { return row == 3 ? Reply{.status = 404} : ok(std::to_string(row)); };
  Texts expected = numbers(20);
  expected[3] = "rejected";
  EXPECT_EQ(job.run(20), expected);
  EXPECT_THAT(submits, Each(Pair(::testing::_, 1)));
}

TEST_F(Jobs, DoNotHaveTheirTaskRunAgainWhenPollsFailForGood) {
  job.world.servers[0].faults = {{.kind = Fault::Kind::kRefuse, .from = 10s}};
  EXPECT_EQ(job.run(5), Texts(5, "connection"));
  job.config.keep_failed_rows = false;
  job.world.servers[0].faults = {{.kind = Fault::Kind::kRefuse, .from = job.world.elapsed() + 10s}};
  job.run(5);
  EXPECT_TRUE(job.partition->failure && job.partition->failure->blames_row && !job.partition->failure->may_pass);
}

TEST_F(Jobs, WaitBeyondRetryDeadlineWhileThoseBeforeThemGetDone) {
  is_queue = true;
  EXPECT_EQ(job.run(60), numbers(60));
  EXPECT_GT(job.world.elapsed(), 20min);
}

TEST_F(Jobs, ArePolledWhereA303HasLed) {
  accept = [](const std::string& url) { return moved(303, url); };
  EXPECT_EQ(job.run(3), numbers(3));
  EXPECT_THAT(submits, Each(Pair(::testing::_, 1)));
}

TEST(APoll, EndsAtRetryDeadlineAlthoughItIsRedirected) {
  RestJob job("/jobs");
  job.config.retry_deadline_ms = 60'000;
  job.world.add_server(
      {.answer = [](const Seen& seen) { return seen.target == "/old" ? moved(302, "/new") : moved(202, "/old"); }});
  EXPECT_THAT(job.run(1), ElementsAre("reply"));
  EXPECT_THAT(job.message(0), HasSubstr("retryDeadline"));
  EXPECT_LT(job.world.elapsed(), 61s);
}

TEST(APoll, GoesOnWhileTheJobSaysThatItRuns) {
  RestJob job("/jobs");
  int polls = 0;
  job.world.add_server({.answer = [&](const Seen& seen) {
    return seen.target == "/jobs" ? moved(202, "/1")
                                  : ok(++polls < 3 ? R"({"status":"IN_PROGRESS","n":0})" : R"({"n":7})");
  }});
  EXPECT_THAT(job.run(1), ElementsAre(R"({"n":7})"));
}

TEST(Writes, ThatHaveCreatedAJobAreNotSentAgainToAskForIt) {
  RestJob job("/jobs");
  *job.options.retry_when.emplace_back(std::make_unique<wire::ConditionT>()) = {.path = {"state"}, .value = "busy"};
  job.world.add_server({.answer = [](const Seen& /*seen*/) { return Reply{201, {}, R"({"state":"busy"})"}; }});
  EXPECT_THAT(job.run(1), ElementsAre("reply"));
  EXPECT_THAT(job.message(0), HasSubstr("Set poll"));
  EXPECT_EQ(job.world.requests(), 1);
}

TEST(Writes, AreNotSentAgainForARateLimitUnderAnotherStatus) {
  for (const unsigned status : {400, 402, 403, 409, 423}) {
    SCOPED_TRACE(status);
    RestJob job("/orders");
    job.config.repeatable = false;
    job.world.add_server({.answer = [&](const Seen& /*seen*/) {
      return Reply{status, {{"Retry-After", "1"}}, R"({"error":{"code":429}})"};
    }});
    EXPECT_THAT(job.run(1), ElementsAre("unknown"));
    EXPECT_EQ(job.world.requests(), 1);
  }
}

TEST(Writes, ReachAServerOnceUnlessItTurnsThemAway) {
  for (const unsigned answer : kAnyAnswer) {
    SCOPED_TRACE(answer);
    RestJob job("/orders");
    job.config.repeatable = false;
    std::map<std::size_t, int> seen_rows;
    job.world.add_server({.faults = {{.kind = Fault::Kind::kRefuse, .until = 2s}}, .answer = [&](const Seen& seen) {
                            const std::size_t row = number_after(seen.body, ":\"");
                            const bool is_struck = ++seen_rows[row] == 1 && row % 10 == 5;
                            return is_struck ? Reply{answer, {{"Content-Type", "text/html"}}, "<html>"} : ok("1");
                          }});
    const Texts outcomes = job.run(40);
    const bool is_turned_away = answer == 401 || answer == 429;
    const std::string error = answer < 200 || answer >= 500 ? "unknown" : answer == 200 ? "reply" : "rejected";
    ASSERT_EQ(outcomes.size(), 40) << outcomes.front();
    for (std::size_t row = 0; row < outcomes.size(); ++row) {
      EXPECT_EQ(outcomes[row], row % 10 == 5 && !is_turned_away ? error : "1");
      EXPECT_EQ(seen_rows[row], row % 10 == 5 && is_turned_away ? 2 : 1);
    }
  }
}

TEST(Writes, AreNotSentAgainOnAStaleConnectionOrForRetryWhen) {
  RestJob job("/orders");
  job.config.repeatable = false;
  job.config.concurrency = 1;
  *job.options.retry_when.emplace_back(std::make_unique<wire::ConditionT>()) = {.path = {"state"}, .value = "busy"};
  job.world.add_server({.faults = {{.kind = Fault::Kind::kStaleConnection, .until = 50us + kWire}},
                        .answer = [](const Seen& /*seen*/) { return ok(R"({"state":"busy"})"); }});
  EXPECT_THAT(job.run(2), ElementsAre("unknown", "reply"));
  EXPECT_EQ(job.world.requests(), 2);
}

}  // namespace
}  // namespace sluice::testing
