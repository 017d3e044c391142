// A protocol that the engine has never heard of, and that uses all of the codec's interface.

#include "checks.hpp"
#include "number_text.hpp"

namespace sluice::testing {
namespace {

using ::testing::ElementsAre;

// GET /score/ROW?lang=de. A 404 is a score of -1, and a 400 that says so is the row's fault.
class LookupCodec final : public Codec {
 public:
  [[nodiscard]] std::size_t max_rows() const override { return 1; }
  void screen(const Table& /*table*/, RowFaults& /*faults*/) override {}
  [[nodiscard]] std::string describe() const override { return "lookup"; }

  [[nodiscard]] StatusRules status_rules() const override {
    return {{404, AttemptOutcome::kSuccess}, {400, AttemptOutcome::kBadRow, "too long"}};
  }

  void encode(const Table& table, Range rows, Request& request) override {
    const auto row = std::to_string(static_cast<int>(table.columns[0].number<float>(rows.begin)));
    request = {.method = "GET", .target = {.path_suffix = '/' + row, .query = "lang=de"}, .cost = {100}};
  }

  Usage decode(const Reply& reply, const Table& /*table*/, Range /*sent*/, RowSink& sink) override {
    const StreamError error(FailureKind::kReply, "it gave no answer.", reply.body);
    if (reply.body == "refused") {
      sink.fail(error);
    } else if (reply.body == "busy") {
      sink.retry(error);
    } else {
      sink.columns()[0].push(parse_as<float>(reply.body).value_or(-1));
    }
    return {.input_tokens = 15, .output_tokens = 5};
  }
};

class Extension : public ::testing::Test {
 protected:
  Extension() {
    world.make_codec = [](const CodecContext& /*context*/) -> std::unique_ptr<Codec> {
      return std::make_unique<LookupCodec>();
    };
    world.add_server({.answer = [this](const Seen& seen) {
      const std::string& target = seen.target;
      std::deque<Reply>& scripted = replies[target];
      const Reply reply = scripted.empty() ? Reply{.status = 200, .body = "7"} : scripted.front();
      scripted.resize(scripted.empty() ? 0 : scripted.size() - 1);
      return reply;
    }});
  }

  World world;
  std::map<std::string, std::deque<Reply>> replies;
};

TEST_F(Extension, SettlesEachRowByItself) {
  replies["/score/1?lang=de"] = {{.status = 404}};
  replies["/score/2?lang=de"] = {{.status = 200, .body = "refused"}};
  replies["/score/3?lang=de"] = {{.status = 400, .body = "the prompt is too long"}};
  replies["/score/4?lang=de"].assign(2, {.status = 200, .body = "busy"});
  replies["/score/5?lang=de"].assign(100, {.status = 200, .body = "busy"});
  const Partition& partition = world.add_executor().start(keeping(world.config()), 0, 6);
  ASSERT_TRUE(world.run_until_done());
  std::vector<std::string> outcomes;
  outcomes.reserve(partition.outcomes.size());
  for (const Partition::Outcome& outcome : partition.outcomes) {
    outcomes.push_back(outcome.error.empty() ? std::to_string(static_cast<int>(outcome.score)) : outcome.error);
  }
  EXPECT_THAT(outcomes, ElementsAre("7", "-1", "reply", "rejected", "7", "reply"));
  EXPECT_EQ(world.requests(), 1 + 1 + 1 + 1 + 3 + 4);
}

TEST_F(Extension, IsPacedByTheTokensThatItReallyUses) {
  wire::StreamConfigT config = world.config();
  config.max_tokens_per_minute = 6000;
  world.add_executor().start(config, 0, kUnlimited);
  world.run_for(1min);
  EXPECT_NEAR(world.requests(), 0.97 * 6000 / 20, 3);
}

}  // namespace
}  // namespace sluice::testing
