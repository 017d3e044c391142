// A protocol whose rows take several requests. The engine knows nothing of its pages and polls.

#include <numeric>

#include "checks.hpp"
#include "format.hpp"
#include "number_text.hpp"
#include "reply_headers.hpp"

namespace sluice::testing {
namespace {

using ::testing::ElementsAre;

// GET /score/FIRST_ROW starts a job. A 202 names where to poll. A 200 holds a number, and may name the next page. Each
// row's score is the sum of the pages.
class JobCodec final : public Codec {
 public:
  void screen(const Table& /*table*/, RowFaults& /*faults*/) override {}
  [[nodiscard]] std::string describe() const override { return "jobs"; }

  void encode(const Table& table, Range rows, Request& request) override {
    request.method = "GET";
    request.target.path_suffix = formatted("/{}", table.columns[0].number<float>(rows.begin));
  }

  Usage decode(const Reply& reply, const Table& /*table*/, Range sent, RowSink& sink) override {
    if (const std::string next(reply.header("location")); !next.empty()) {
      sink.follow_up({{.method = "GET", .target = {.whole = next}}, retry_after(reply, {}), reply.body});
      return {};
    }
    const auto add = [](float sum, const std::string& page) { return sum + parse_as<float>(page).value_or(0); };
    const float sum = std::accumulate(sink.kept().begin(), sink.kept().end(), add(0, reply.body), add);
    sink.fill(sink.columns()[0], sent.size(), [&](std::size_t /*row*/) { sink.columns()[0].push(sum); });
    return {};
  }
};

Reply page(const std::string& body, const std::string& next) { return {200, {{"Location", next}}, body}; }
Reply pending(const std::string& job) { return {202, {{"Location", job}, {"Retry-After", "10"}}, {}}; }

class FollowUps : public ::testing::Test {
 protected:
  FollowUps() {
    world.make_codec = [](const CodecContext& /*context*/) -> std::unique_ptr<Codec> {
      return std::make_unique<JobCodec>();
    };
    // A target's last reply is repeated.
    world.add_server({.answer = [this](const Seen& seen) {
      const std::string& target = seen.target;
      std::deque<Reply>& left = replies[target];
      const Reply reply = left.empty() ? Reply{.status = 200, .body = "7"} : left.front();
      left.erase(left.begin(), left.begin() + (left.size() > 1 ? 1 : 0));
      ++asked[target];
      return reply;
    }});
    config = keeping(fixed(world, 1, 4));
  }

  std::vector<std::string> outcomes_of(std::size_t rows) {
    Executor& executor = world.add_executor();
    const Partition& partition = executor.start(config, 0, rows);
    EXPECT_TRUE(world.run_until_done());
    EXPECT_TRUE(holds_nothing(executor));
    std::vector<std::string> outcomes(partition.outcomes.size());
    std::ranges::transform(partition.outcomes, outcomes.begin(), [](const Partition::Outcome& each) {
      return each.error.empty() ? formatted("{}", each.score) : each.error;
    });
    return outcomes;
  }

  World world;
  wire::StreamConfigT config;
  std::map<std::string, std::deque<Reply>> replies;
  std::map<std::string, int> asked;
};

TEST_F(FollowUps, PollAndThenJoinThePages) {
  replies["/score/1"] = {pending("/jobs/1")};
  replies["/jobs/1"] = {pending("/jobs/1"), pending("/jobs/1"), page("1", "/jobs/1?page=2")};
  replies["/jobs/1?page=2"] = {page("20", "/jobs/1?page=3")};
  replies["/jobs/1?page=3"] = {{.status = 200, .body = "300"}};
  EXPECT_THAT(outcomes_of(3), ElementsAre("7", "321", "7"));
  EXPECT_EQ(world.requests(), 3 + 3 + 2);
  EXPECT_NEAR(to_seconds(world.elapsed()), 30, 0.1);
}

TEST_F(FollowUps, AreRetriedAloneAndCountTheirOwnAttempts) {
  config.max_attempts = 3;
  replies["/score/0"] = {{.status = 503}, {.status = 503}, page("1", "/2")};
  replies["/2"] = {{.status = 503}, {.status = 503}, page("20", "/3")};
  EXPECT_THAT(outcomes_of(1), ElementsAre("28"));
  EXPECT_EQ(asked, (std::map<std::string, int>{{"/score/0", 3}, {"/2", 3}, {"/3", 1}}));
}

TEST_F(FollowUps, ThatAreRefusedFailAllTheirRowsAndSubmitNothingAgain) {
  config.batch_size = 2;
  replies["/score/2"] = {page("1", "/2")};
  replies["/2"] = {{.status = 400}};
  EXPECT_THAT(outcomes_of(6), ElementsAre("7", "7", "rejected", "rejected", "7", "7"));
  EXPECT_EQ(asked["/score/2"], 1);
  EXPECT_FALSE(asked.contains("/score/3"));
}

TEST_F(FollowUps, PassTheUsersLimits) {
  config.max_requests_per_second = 2;
  for (int row = 0; row < 10; ++row) {
    replies[formatted("/score/{}", row)] = {page("1", "/last")};
  }
  EXPECT_EQ(outcomes_of(10), std::vector<std::string>(10, "8"));
  EXPECT_NEAR(to_seconds(world.elapsed()), 19.0 / 2, 0.1);
}

TEST_F(FollowUps, HoldNoSlotWhileTheyWait) {
  config.concurrency = 1;
  config.prefetch = 50;
  for (int row = 0; row < 50; ++row) {
    replies[formatted("/score/{}", row)] = {pending("/done")};
  }
  EXPECT_EQ(outcomes_of(50), std::vector<std::string>(50, "7"));
  EXPECT_LT(world.elapsed(), 11s);
}

TEST_F(FollowUps, EndAtRetryDeadlineOrMaxReplyBytes) {
  config.max_reply_bytes = 40 * 1024;
  replies["/score/0"] = replies["/never"] = {pending("/never")};
  replies["/score/1"] = replies["/loop"] = {page(std::string(4096, '0'), "/loop")};
  replies["/score/2"] = replies["/empty"] = {page("", "/empty")};
  EXPECT_THAT(outcomes_of(4), ElementsAre("reply", "reply", "reply", "7"));
  EXPECT_EQ(asked["/never"], 29);
  EXPECT_EQ(asked["/loop"], 10);
  EXPECT_EQ(asked["/empty"], 40);
}

TEST_F(FollowUps, GoToTheUrlThatNamedThem) {
  world.servers.clear();
  for (const std::string own : {"/a", "/b"}) {
    world.add_server({.answer = [own](const Seen& seen) {
      const std::string& target = seen.target;
      return target.starts_with("/score") ? page("1", own) : Reply{.status = target == own ? 200U : 404U, .body = "2"};
    }});
  }
  config = keeping(fixed(world, 1, 4));
  EXPECT_EQ(outcomes_of(40), std::vector<std::string>(40, "3"));
  EXPECT_EQ(world.requests(), 80);
  EXPECT_GT(std::min(world.servers[0].requests, world.servers[1].requests), 10);
}

TEST_F(FollowUps, WaitForTheUrlThatNamedThemWhileItIsDown) {
  world.servers.clear();
  for (const std::string own : {"/a", "/b"}) {
    world.add_server({.answer = [own](const Seen& seen) {
      return seen.target.starts_with("/score") ? pending(own)
                                               : Reply{.status = seen.target == own ? 200U : 404U, .body = "2"};
    }});
  }
  world.servers[0].faults = {{.kind = Fault::Kind::kRefuse, .from = 5s, .until = 40s}};
  config = keeping(fixed(world, 1, 4));
  config.prefetch = 20;
  EXPECT_EQ(outcomes_of(20), std::vector<std::string>(20, "2"));
  EXPECT_TRUE(world.servers[0].targets.contains("/a"));
  EXPECT_FALSE(world.servers[1].targets.contains("/a"));
}

TEST_F(FollowUps, AreNotSentAfterTheirTaskHasEnded) {
  replies["/score/0"] = {pending("/done")};
  Executor& executor = world.add_executor();
  Partition& partition = executor.start(config, 0, 1);
  world.run_for(1s);
  partition.close();
  world.run_for(1min);
  EXPECT_EQ(world.requests(), 1);
  EXPECT_TRUE(holds_nothing(executor));
}

}  // namespace
}  // namespace sluice::testing
