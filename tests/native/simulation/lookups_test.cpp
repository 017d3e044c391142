#include "rest_job.hpp"

namespace sluice::testing {
namespace {

// Like a search, it has no more than `most` results, and does not say so. It answers 404 if it has none.
Server finding(std::function<bool(std::size_t)> exists, std::size_t most) {
  return {.answer = [exists = std::move(exists), most](const Seen& seen) {
    std::string found;
    std::size_t left = most;
    for (std::size_t at = seen.target.find('='); at != std::string::npos; at = seen.target.find(',', at + 1)) {
      if (const std::size_t id = std::stoul(seen.target.substr(at + 1)); exists(id) && left > 0) {
        found += formatted(R"({}{{"x":{}}})", left-- == most ? "" : ",", id);
      }
    }
    return found.empty() ? Reply{.status = 404} : ok('[' + found + ']');
  }};
}

// Gives the requests that 2,000 rows took, in batches of 20.
std::size_t look_up(double share_that_exists, std::size_t most_results, bool is_404_a_null) {
  std::mt19937 random(most_results);
  std::vector<bool> exists(2000);
  std::generate(exists.begin(), exists.end(), [&] { return std::bernoulli_distribution(share_that_exists)(random); });
  RestJob job("/users?ids={x*}");
  job.config.batch_size = 20;
  job.options.null_on.assign(is_404_a_null ? 1 : 0, 404);
  job.world.add_server(finding([&](std::size_t id) { return exists[id]; }, most_results));
  Texts wanted;
  for (std::size_t row = 0; row < exists.size(); ++row) {
    wanted.push_back(exists[row] ? formatted(R"({{"x":{}}})", row) : "");
  }
  EXPECT_EQ(job.run(exists.size(), [](std::size_t row) { return std::to_string(row); }), wanted) << most_results;
  return job.world.requests();
}

TEST(BulkLookups, FindEveryIdOfAServiceThatCutsItsRepliesShort) {
  for (const std::size_t most : {2, 5, 10, 15, 19}) {
    EXPECT_LE(look_up(0.9, most, false), 100 * (2 + (18 / (most - 1))));
  }
  EXPECT_LE(look_up(0.5, 1, true), 1200);
}

TEST(BulkLookups, SeldomAskTwiceWhereRepliesAreWhole) {
  EXPECT_EQ(look_up(1, 1000, false), 100);
  EXPECT_LE(look_up(0.9, 1000, false), 110);
  EXPECT_LE(look_up(0.5, 1000, false), 110);
}

}  // namespace
}  // namespace sluice::testing
