#pragma once

#include "checks.hpp"
#include "format.hpp"

namespace sluice::testing {

using Texts = std::vector<std::string>;

// One task of the protocol `rest`, whose feature is the text `x` and whose score is all of the reply's JSON.
class RestJob {
 public:
  // A target without a slash is a column of URLs.
  explicit RestJob(const std::string& target, std::uint32_t seed = 1) : world(seed) {
    const bool is_column = !target.starts_with('/');
    config.service->urls.front()->target = target;
    if (is_column) {
      *config.service->urls.front() = {.target = target, .display = target};
    }
    options.name = "rest";
    options.single_row = true;
    config.inputs.front()->type = Type::Text;
    config.outputs.front()->type = Type::Json;
    config.max_error_ratio = 1;
  }

  // Each row's JSON, or the kind of its error.
  Texts run(std::size_t rows, std::function<std::string(std::size_t)> text_of = {}) {
    executor = &world.add_executor();
    partition = &executor->start(config, 0, rows);
    partition->text_of = std::move(text_of);
    EXPECT_TRUE(world.run_until_done(10h));
    EXPECT_TRUE(holds_nothing(*executor));
    Texts outcomes;
    for (const Partition::Outcome& each : partition->outcomes) {
      outcomes.push_back(each.error.empty() ? each.text : each.error);
    }
    return partition->failure ? Texts{"failed: " + partition->failure->message} : outcomes;
  }

  Texts run(const Texts& rows) {
    return run(rows.size(), [&](std::size_t row) { return rows[row]; });
  }

  [[nodiscard]] const std::string& message(std::size_t row) const { return partition->outcomes.at(row).text; }

  World world;
  // Its URL is that of the world's first server.
  wire::StreamConfigT config = keeping(stream_config({"10.0.0.1"}));
  wire::ProtocolConfigT& options = *config.protocol;
  Executor* executor = nullptr;
  Partition* partition = nullptr;
};

inline Reply ok(std::string body, Headers headers = {}) { return {200, std::move(headers), std::move(body)}; }
inline Reply moved(unsigned status, const std::string& location) { return {status, {{"Location", location}}, {}}; }

// The number that follows `mark`, or `otherwise` where there is none.
inline std::size_t number_after(const std::string& text, std::string_view mark, std::size_t otherwise = 0) {
  const std::size_t at = text.find(mark);
  return at == std::string::npos ? otherwise : std::stoul(text.substr(at + mark.size()));
}

}  // namespace sluice::testing
