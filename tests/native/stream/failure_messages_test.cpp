#include "failure_messages.hpp"

#include <gmock/gmock.h>

#include "../calls/any_caller.hpp"
#include "partition.hpp"

namespace sluice::testing {
namespace {

using ::testing::AllOf;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::Not;

std::string message_for(const wire::StreamConfigT& config, const std::string& server_text) {
  Call call({});
  call.cause =
      std::make_shared<Cause>(Cause{{FailureKind::kStatus, "answered 400", 400}, server_text, {0, "10.0.0.7"}});
  return FailureMessages(config).of_blamed(call).message;
}

TEST(FailureMessages, NamesTheUrlAndTheAddressAndQuotesOneLine) {
  EXPECT_EQ(message_for(stream_config({"models"}), "\n no\r\n\tgood \n"),
            "http://models/score at 10.0.0.7 answered 400. The server said: no good");
}

TEST(FailureMessages, KeepsBothEndsOfALongText) {
  const std::string message = message_for(stream_config({"models"}), "first" + std::string(100'000, 'x') + "last");
  EXPECT_THAT(message, AllOf(HasSubstr("said: first"), EndsWith("last")));
  EXPECT_LT(message.size(), 1000);
}

TEST(FailureMessages, HidesAKeyInTheQuery) {
  const wire::StreamConfigT config = stream_config({"models"});
  config.service->urls[0]->target = "/score?v=2&key=marker-marker";
  EXPECT_THAT(message_for(config, "no route /score?v=2&key=marker-marker"), EndsWith("/score?v=2&key=***"));
}

TEST(FailureMessages, NamesTheRouteThatABaseUrlLacks) {
  const wire::StreamConfigT config = stream_config({"models"});
  config.service->urls[0]->target = "/openai/v1/?v=2";
  Call call({.caller = std::make_shared<AnyCaller>()});
  call.cause = std::make_shared<Cause>(Cause{{FailureKind::kStatus, "answered 404", 404}, {}, {}});
  EXPECT_THAT(FailureMessages(config).of_failed(call).message, HasSubstr("/chat/completions"));
}

TEST(FailureMessages, QuotesAReplyOfTheWrongShapeButNotToEachOfManyRows) {
  const auto message = [](const std::string& body, std::size_t rows, bool keeps_failed_rows) {
    wire::StreamConfigT config = stream_config({"models"});
    config.keep_failed_rows = keeps_failed_rows;
    Call call({.rows = rows});
    call.attempt.exchange.reply = {.status = 200, .body = body};
    return FailureMessages(config).of_error({FailureKind::kReply, "no."}, &call).message;
  };
  EXPECT_THAT(message("[1]", 2, false), EndsWith("but no. The server said: [1]"));
  EXPECT_THAT(message("[1]", 1, true), EndsWith("[1]"));
  EXPECT_THAT(message("[1]", 2, true), EndsWith("but no."));
  EXPECT_THAT(message("\x01\xFF", 1, false), EndsWith("2 bytes that are not text, beginning 01ff"));
  EXPECT_THAT(message("{\"o\":[]}a\x01", 1, false), EndsWith(R"({"o":[]} and 2 bytes that are not text)"));
}

TEST(FailureMessages, CanLeaveTheServersTextOut) {
  wire::StreamConfigT config = stream_config({"models"});
  config.server_messages = false;
  EXPECT_THAT(message_for(config, "salary=90000"), Not(HasSubstr("90000")));
}

}  // namespace
}  // namespace sluice::testing
