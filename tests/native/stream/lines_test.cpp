// Streams that write and read the lines of a provider's batch.

#include <gmock/gmock.h>

#include "column_io.hpp"
#include "packed.hpp"
#include "partition.hpp"

namespace sluice::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

struct Line {
  std::int32_t status;
  std::string body;
};

std::vector<std::unique_ptr<wire::FieldT>> fields_of(std::initializer_list<Type> types) {
  std::vector<std::unique_ptr<wire::FieldT>> fields;
  for (const Type type : types) {
    fields.emplace_back(std::make_unique<wire::FieldT>())->type = type;
  }
  return fields;
}

std::string answer(const std::string& text, const std::string& reason = "stop") {
  return R"({"choices":[{"message":{"content":")" + text + R"("},"finish_reason":")" + reason +
         R"("}],"usage":{"prompt_tokens":6,"completion_tokens":2}})";
}

class LinesTest : public ::testing::Test {
 protected:
  // Writes one row's request if there is no line.
  wire::StepT run(const std::vector<Line>& lines, std::uint32_t form = 0) {
    wire::StreamConfigT config = stream_config({"provider"});
    config.protocol->name = "openai-chat";
    config.protocol->max_tokens = 10;
    config.protocol->in_batch = true;
    config.lines = std::make_unique<wire::LinesT>();
    config.lines->reads = !lines.empty();
    config.lines->answers = fields_of({Type::Text});
    config.lines->form = form;
    config.lines->most_bytes = 1000;
    config.prices = std::make_unique<wire::PricesT>(wire::PricesT{.input = 1, .output = 3, .discount = 0.5});
    config.keep_failed_rows = true;
    config.inputs =
        lines.empty() ? fields_of({Type::Text}) : fields_of({Type::Text, Type::Int32, Type::Int32, Type::Binary});
    config.outputs = lines.empty() ? fields_of({Type::Text, Type::Text, Type::Float64, Type::Float64, Type::Float64})
                                   : fields_of({Type::Text});
    const std::vector<Field> inputs = read_fields(config.inputs);
    std::vector<ColumnBuilder> builders(inputs.begin(), inputs.end());
    for (std::size_t row = 0; row < std::max<std::size_t>(lines.size(), 1); ++row) {
      builders[0].push_text("a row");
    }
    for (const Line& line : lines) {
      builders[1].push(line.status);
      builders[2].push(std::int32_t{1});
      builders[3].push_text(line.body);
    }
    const std::shared_ptr<Stream> stream = runtime_.find(runtime_.open(std::move(config)));
    stream->next(true, {});
    const std::vector<Column> columns = views_of(builders);
    std::vector<wire::Column> descriptions(columns.size());
    describe_columns(columns, descriptions.data());
    pack_into(columns, stream->lend(packed_size(columns).bytes, 0).data());
    flatbuffers::FlatBufferBuilder message;
    message.Finish(wire::CreateBatchDirect(message, static_cast<std::uint32_t>(builders[0].rows()), &descriptions));
    stream->submit(*flatbuffers::GetRoot<wire::Batch>(message.GetBufferPointer()));
    wire::StepT step;
    const Stream::Step next = stream->next(false, {});
    flatbuffers::GetSizePrefixedRoot<wire::Step>(next.message.data())->UnPackTo(&step);
    data_ = packed(next.columns);
    return step;
  }

  static std::vector<std::string> outcomes(const wire::StepT& step) {
    std::vector<std::string> all(step.result->rows, "answer");
    for (const auto& failure : step.result->failures) {
      all.at(failure->row) = failure->kind + (failure->may_pass ? ", again" : "");
    }
    return all;
  }

  std::string request_in(std::uint32_t form) {
    run({}, form);
    return {reinterpret_cast<const char*>(data_.data()), data_.size()};
  }

 private:
  Runtime runtime_{make_codec, common_errors()};
  std::vector<std::byte> data_;
};

TEST_F(LinesTest, EachLineIsJudgedAsItsReplyWouldBe) {
  const wire::StepT step = run({{200, answer("yes")},
                                {200, answer("ye", "length")},
                                {200, answer("")},
                                {200, "{"},
                                {200, R"({"error":{"type":"server_error"}})"},
                                {400, "bad"},
                                {429, "later"},
                                {500, "oops"},
                                {429, R"({"error":{"code":"insufficient_quota"}})"},
                                {404, "no such model"},
                                {0, "its line is missing."}});
  EXPECT_THAT(outcomes(step), ElementsAre("answer", "reply", "reply, again", "reply", "rejected, again", "rejected",
                                          "rejected, again", "rejected, again", "status", "rejected", "reply"));
  EXPECT_EQ(step.counters->requests(), 0);
}

TEST_F(LinesTest, AnAnswerCostsItsDiscountLess) { EXPECT_EQ(run({{200, answer("yes")}}).counters->cost(), 6); }

TEST_F(LinesTest, EveryLineOfARefusedFormGoesAgainInTheNext) {
  const Line refusal{400, "Unrecognized request argument: max_completion_tokens"};
  const wire::StepT first = run({refusal, refusal});
  EXPECT_THAT(outcomes(first), ElementsAre("rejected, again", "rejected, again"));
  EXPECT_THAT(request_in(0), AllOf(HasSubstr(R"("max_completion_tokens":10)"), Not(HasSubstr("max_tokens"))));
  EXPECT_THAT(request_in(first.line_form), AllOf(HasSubstr(R"("max_tokens":10)"), Not(HasSubstr("completion"))));
  EXPECT_THAT(outcomes(run({refusal}, first.line_form)), ElementsAre("rejected"));
}

}  // namespace
}  // namespace sluice::testing
