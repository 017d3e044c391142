// In every protocol, a row's outcome is the same whatever the batch size, the order of results and the other rows.

#include <gmock/gmock.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <random>

#include "format.hpp"
#include "harness.hpp"
#include "json_document.hpp"
#include "number_text.hpp"
#include "registry.hpp"

namespace sluice::testing {
namespace {

// A row's one feature is its id. The model adds 1000, and cannot score a multiple of 7.
struct Row {
  std::size_t index = 0;
  int id = 0;

  [[nodiscard]] bool is_odd() const { return id % 7 == 0; }
  [[nodiscard]] int score() const { return id + 1000; }
};

using Rows = std::vector<Row>;

struct FakeServer {
  std::vector<int> (*read)(const std::string& request);
  std::string (*answer)(const Rows& rows);
  // Its results say which row they are for, so it may give them in any order.
  bool shuffles = false;
  std::string output_name;
  std::string match_on;
};

void collect_ids(const json::Value& value, std::vector<int>& ids) {
  if (const std::optional<int> id = convert_text<int>(value.text())) {
    ids.push_back(*id);
  }
  for (const json::Value& item : value) {
    if (!value.is_object() || (item.text() != "shape" && item.text() != "max_tokens" && item.text() != "questions")) {
      collect_ids(value.is_object() ? item.member() : item, ids);
    }
  }
}

std::vector<int> read_json(const std::string& request) {
  std::vector<int> ids;
  collect_ids(json::Document(request).root(), ids);
  return ids;
}

std::vector<int> read_csv(const std::string& request) {
  std::string list = '[' + request;
  std::ranges::replace(list, '\n', ',');
  list.back() = ']';
  return read_json(list);
}

std::vector<int> read_raw(const std::string& request) {
  std::vector<int> ids(request.size() / sizeof(float));
  for (std::size_t i = 0; i < ids.size(); ++i) {
    ids[i] = static_cast<int>(load<float>(std::as_bytes(std::span(request)), i));
  }
  return ids;
}

std::string joined(const Rows& rows, std::string (*write)(const Row&), const char* joint = ",") {
  std::string text;
  for (const Row& row : rows) {
    text += (text.empty() ? "" : joint) + write(row);
  }
  return text;
}

std::string bare(const Row& row) { return row.is_odd() ? R"("N/A")" : std::to_string(row.score()); }

std::string indexed(const Row& row) {
  if (!row.is_odd()) {
    return formatted(R"({{"index":{},"embedding":[{}]}})", row.index, row.score());
  }
  return row.id % 2 == 0 ? R"({"error":"no face"})"
                         : formatted(R"({{"index":{},"embedding":[0],"error":1}})", row.index);
}

std::string echoed(const Row& row) { return formatted(R"({{"x":{},"p":{}}})", row.id, bare(row)); }

std::string answer_raw(const Rows& rows) {
  return joined(
      rows, [](const Row& row) { return bytes_of<float>({row.is_odd() ? 0.5F : static_cast<float>(row.score())}); },
      "");
}

std::string answer_tensor(const Rows& rows) {
  return formatted(R"({{"outputs":[{{"name":"p","shape":[{}],"data":[{}]}}]}})", rows.size(), joined(rows, bare));
}

std::string answer_bare(const Rows& rows) { return R"({"predictions":[)" + joined(rows, bare) + "]}"; }
std::string answer_echoed(const Rows& rows) { return R"({"predictions":[)" + joined(rows, echoed) + "]}"; }
std::string answer_indexed(const Rows& rows) { return R"({"data":[)" + joined(rows, indexed) + "]}"; }
std::string answer_list(const Rows& rows) { return '[' + joined(rows, echoed) + ']'; }
std::string answer_one(const Rows& rows) { return joined(rows, echoed); }
std::string answer_lines(const Rows& rows) { return joined(rows, bare, "\n") + '\n'; }

std::string answer_table(const Rows& rows) {
  return "index,p\n" + joined(rows, [](const Row& row) { return formatted("{},{}\n", row.index, bare(row)); }, "");
}

std::string answer_choice(const Rows& rows) {
  return formatted(R"({{"choices":[{{"message":{{"content":{}}}}}]}})", json_quoted(bare(rows.front())));
}

std::string answer_output(const Rows& rows) {
  return formatted(R"({{"status":"completed","output":[{{"type":"message","content":[{{"text":{}}}]}}]}})",
                   json_quoted(bare(rows.front())));
}

std::string answer_message(const Rows& rows) {
  return formatted(R"({{"content":[{{"type":"text","text":{}}}],"stop_reason":"end_turn"}})",
                   json_quoted(bare(rows.front())));
}

std::string answer_turn(const Rows& rows) {
  return formatted(R"({{"output":{{"message":{{"content":[{{"text":{}}}]}}}},"stopReason":"end_turn"}})",
                   json_quoted(bare(rows.front())));
}

std::string answer_ranked(const Rows& rows) {
  const auto ranked = [](const Row& row) { return formatted(R"({{"index":{},"score":{}}})", row.index, bare(row)); };
  return '[' + joined(rows, ranked) + ']';
}

std::string answer_decided(const Rows& rows) {
  return formatted(R"({{"answers":[{{"choice":{}}}]}})", json_quoted(bare(rows.front())));
}

std::vector<FakeServer> servers_of(std::string_view protocol) {
  const std::vector<FakeServer> predicting{
      {read_json, answer_bare}, {read_json, answer_indexed, true}, {read_json, answer_echoed, true, "", "x"}};
  std::map<std::string_view, std::vector<FakeServer>> servers{
      {"raw", {{read_raw, answer_raw}}},
      {"kserve-v2", {{read_json, answer_tensor}}},
      {"tensorflow", predicting},
      {"mlflow", predicting},
      {"openai-embeddings", {{read_json, answer_indexed, true}}},
      {"json", {predicting[0], predicting[1], {read_json, answer_list, true, "p", "x"}}},
      {"csv", {{read_csv, answer_lines}, {read_csv, answer_table, true, "p"}}},
      {"openai-chat", {{read_json, answer_choice}}},
      {"openai-responses", {{read_json, answer_output}}},
      {"anthropic", {{read_json, answer_message}}},
      {"bedrock-converse", {{read_json, answer_turn}}},
      {"rerank", {{read_json, answer_ranked, true}}},
      {"decisions", {{read_json, answer_decided}}},
      {"rest", {{read_json, answer_one, false, "p"}}}};
  return servers[protocol];
}

// As the engine does: a reply that cannot be placed halves the request, and is a lone row's error.
void score(Harness& harness, const FakeServer& server, Range range, std::mt19937& random, Texts& outcomes) {
  Rows rows;
  for (const int id : server.read(harness.body(range))) {
    rows.push_back({rows.size(), id});
  }
  if (server.shuffles) {
    std::ranges::shuffle(rows, random);
  }
  try {
    for (const std::string& outcome : harness.outcomes({.status = 200, .body = server.answer(rows)}, range)) {
      outcomes.push_back(outcome.starts_with("<failed") ? "failed" : outcome);
    }
  } catch (const StreamError& error) {
    ASSERT_EQ(error.kind(), FailureKind::kReply) << error.what();
    if (range.size() == 1) {
      outcomes.emplace_back("failed");
      return;
    }
    const std::size_t middle = range.begin + (range.size() / 2);
    score(harness, server, {range.begin, middle}, random, outcomes);
    score(harness, server, {middle, range.end}, random, outcomes);
  }
}

void check(const std::string& protocol, const FakeServer& server, unsigned seed) {
  std::mt19937 random(seed);
  // Such a model's score is one of the labels.
  const bool chooses = protocol == "decisions";
  Texts ids;
  Texts expected;
  for (std::size_t left = 1 + (random() % 40); left != 0; --left) {
    const Row row{.id = static_cast<int>(random() % 200)};
    ids.push_back(std::to_string(row.id));
    expected.push_back(row.is_odd() ? "failed" : formatted("{0}{1}{0}", chooses ? "'" : "", row.score()));
  }
  Harness harness(protocol);
  harness.options.output_name = server.output_name;
  harness.options.match_on = server.match_on;
  harness.options.output_index = protocol == "openai-embeddings" ? 0 : -1;
  if (protocol == "rerank") {
    harness.scalars("query", Type::Text, Texts(ids.size(), "q"));
  }
  for (int id = 0; chooses && id < 200; ++id) {
    harness.options.labels.push_back(std::to_string(Row{.id = id}.score()));
  }
  harness.scalars("x", takes_text(protocol) ? Type::Text : Type::Float32, ids)
      .output(chooses ? Type::Text : Type::Int32);
  Texts outcomes;
  for (std::size_t first = 0; first < ids.size();) {
    const Range range{first, first + 1 + (random() % std::min(ids.size() - first, harness.codec().max_rows()))};
    score(harness, server, range, random, outcomes);
    first = range.end;
  }
  EXPECT_EQ(outcomes, expected) << "seed " << seed;
}

class Independence : public ::testing::TestWithParam<Protocol> {};

TEST_P(Independence, HoldsForEachRow) {
  const std::vector<FakeServer> servers = servers_of(GetParam().name);
  ASSERT_FALSE(servers.empty()) << "add a fake server for " << GetParam().name << " to servers_of";
  for (const FakeServer& server : servers) {
    for (unsigned seed = 0; seed < 100 && !HasFailure(); ++seed) {
      check(std::string(GetParam().name), server, seed);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Registry, Independence, ::testing::ValuesIn(protocols().begin(), protocols().end()));

}  // namespace
}  // namespace sluice::testing
