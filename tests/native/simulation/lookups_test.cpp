#include "rest_job.hpp"

namespace sluice::testing {
namespace {

constexpr std::size_t kRows = 2000;

std::vector<bool> at_random(double share) {
  std::mt19937 random(static_cast<std::uint32_t>(100 * share));
  std::vector<bool> exists;
  std::generate_n(std::back_inserter(exists), kRows, [&] { return std::bernoulli_distribution(share)(random); });
  return exists;
}

enum class Manner : std::uint8_t { kCountsResults, kCountsIds, kGivesNulls };

// The rows are their own ids, in batches of 20.
class BulkLookups : public ::testing::Test {
 protected:
  // Gives the requests. The service stops after `most` results or ids, and does not say so.
  std::size_t look_up(const std::vector<bool>& exists, std::size_t most) const {
    RestJob job("/users?ids={x*}");
    job.config.batch_size = 20;
    job.config.concurrency = concurrency;
    job.config.max_attempts = max_attempts;
    job.world.add_server({.answer = [&](const Seen& seen) {
      std::string found;
      std::size_t left = most;
      for (std::size_t at = seen.target.find('='); at != std::string::npos; at = seen.target.find(',', at + 1)) {
        const std::size_t id = std::stoul(seen.target.substr(at + 1));
        if (left > 0 && (exists[id] || manner == Manner::kGivesNulls)) {
          found += (found.empty() ? "" : ",") + (exists[id] ? formatted(R"({{"x":{}}})", id) : "null");
        }
        left -= left > 0 && (exists[id] || manner != Manner::kCountsResults) ? 1 : 0;
      }
      return ok('[' + found + ']');
    }});
    Texts wanted;
    for (std::size_t row = 0; row < kRows; ++row) {
      wanted.push_back(exists[row] ? formatted(R"({{"x":{}}})", row) : "");
    }
    EXPECT_TRUE(job.run(kRows, [](std::size_t row) { return std::to_string(row); }) == wanted)
        << most << " " << static_cast<int>(manner);
    return job.world.requests();
  }

  unsigned concurrency = 0;
  unsigned max_attempts = 0;
  Manner manner = Manner::kCountsResults;
};

TEST_F(BulkLookups, FindEveryIdOfAServiceThatCutsItsRepliesShort) {
  for (const std::size_t most : {2, 5, 10, 15, 18, 19}) {
    for (const double share : {0.5, 0.7, 0.9, 1.0}) {
      for (const Manner each : {Manner::kCountsResults, Manner::kCountsIds, Manner::kGivesNulls}) {
        manner = each;
        // All 100 batches may be on their way before the cap is known.
        EXPECT_LE(look_up(at_random(share), most), 100 + (2 * kRows / most)) << most << " " << share;
      }
    }
  }
  manner = Manner::kCountsResults;
  look_up(at_random(0.5), 1);
}

TEST_F(BulkLookups, TrustNoReplyBeforeItsHalvesAreIn) {
  concurrency = 64;
  look_up(at_random(0.9), 10);
}

TEST_F(BulkLookups, SeldomAskTwiceWhereRepliesAreWhole) {
  EXPECT_EQ(look_up(at_random(1), 1000), 100);
  EXPECT_LE(look_up(at_random(0.9), 1000), 110);
  EXPECT_LE(look_up(at_random(0.5), 1000), 120);
  std::vector<bool> regular(kRows, true);
  for (std::size_t id = 0; id < kRows; id += 10) {
    regular[id] = false;
  }
  EXPECT_LE(look_up(regular, 1000), 140);
  manner = Manner::kGivesNulls;
  EXPECT_EQ(look_up(regular, 1000), 100);
}

TEST_F(BulkLookups, SendNoRowMoreOftenThanMaxAttempts) {
  max_attempts = 1;
  EXPECT_EQ(look_up(at_random(0.5), 1000), 100);
}

}  // namespace
}  // namespace sluice::testing
