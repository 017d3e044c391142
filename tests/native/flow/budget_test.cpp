#include "budget.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <limits>
#include <random>
#include <vector>

namespace sluice {
namespace {

constexpr double kBudget = 100'000;

struct Spending {
  double billed = 0;
  // What the answers had beyond 4,096 tokens and the longest before them.
  double surprises = 0;
};

// Sends as much as the budget admits, and answers in any order. Answers turn long at some point, and part of each is
// reasoning that no text shows.
Spending spend_all(std::uint32_t seed, double cap, double longest_answer) {
  struct Sent {
    Tokens most;
    Amount reserved;
  };
  std::mt19937 random(seed);
  const auto up_to = [&](double most) { return std::uniform_real_distribution(1.0, most)(random); };
  const double silent_share = seed % 3 == 0 || std::isinf(cap) ? 0 : 0.3;
  const double long_from = up_to(300);
  Budget budget;
  budget.grant({std::numeric_limits<std::int64_t>::max(), {kBudget}});
  std::vector<Sent> in_flight;
  Spending spending;
  for (int answers = 0;; ++answers) {
    for (Tokens most{up_to(3000), cap}; budget.expect(most), budget.admits(); most.input = up_to(3000)) {
      in_flight.push_back({most, budget.spend(most)});
    }
    if (in_flight.empty()) {
      return spending;
    }
    std::swap(in_flight[random() % in_flight.size()], in_flight.back());
    const Sent sent = in_flight.back();
    in_flight.pop_back();
    const Tokens used{sent.most.input / up_to(4), up_to(answers < long_from ? 5 : longest_answer)};
    spending.billed += used.total();
    spending.surprises += std::max(sent.most.input + used.output - sent.reserved.tokens, 0.0);
    budget.settle({.reserved = sent.reserved,
                   .most = sent.most,
                   .used = std::bernoulli_distribution(silent_share)(random) ? std::nullopt : std::optional(used),
                   .by_length = {sent.most.input, used.output / up_to(50)}});
  }
}

TEST(Budget, IsNeverPassedUnderACap) {
  for (std::uint32_t seed = 1; seed <= 500; ++seed) {
    const double billed = spend_all(seed, 2000, 2000).billed;
    ASSERT_LE(billed, kBudget) << seed;
    ASSERT_GT(billed, seed % 3 == 0 ? kBudget - 5000 : kBudget / 4) << seed;
  }
}

TEST(Budget, IsPassedWithoutACapOnlyByAnswersLongerThanAllBefore) {
  constexpr double kNoCap = std::numeric_limits<double>::infinity();
  for (std::uint32_t seed = 1; seed <= 500; ++seed) {
    ASSERT_LE(spend_all(seed, kNoCap, 4096).billed, kBudget) << seed;
    const Spending spending = spend_all(seed, kNoCap, 30'000);
    ASSERT_LE(spending.billed, kBudget + spending.surprises) << seed;
  }
}

TEST(Budget, HoldsWhereReasoningIsBilledOnTopOfTheCap) {
  for (std::uint32_t seed = 3; seed <= 300; seed += 3) {
    Budget budget;
    const Tokens most{100, 50};
    budget.expect(most);
    budget.grant({1000, {10'000 + static_cast<double>(seed)}});
    double billed = 0;
    while (budget.admits()) {
      std::vector<Amount> reserves;
      while (budget.admits()) {
        reserves.push_back(budget.spend(most));
      }
      for (const Amount reserved : reserves) {
        budget.settle({.reserved = reserved, .most = most, .used = Tokens{20, 1005}});
        billed += 1025;
      }
    }
    ASSERT_LE(billed, 10'000 + seed);
  }
}

TEST(Budget, HoldsInMoneyWhateverKindTheInputTurnsOutToBe) {
  const Prices prices{.input = 1, .cached_input = 0.1, .cache_write = 1.25, .output = 5, .request = 20};
  const Tokens most{1000, 100};
  for (const double paid_for_input : {prices.cached_input, prices.cache_write}) {
    Budget budget(prices);
    budget.expect(most);
    budget.grant({1'000'000, {std::numeric_limits<double>::max(), kBudget}});
    const double cost = prices.request + (most.input * paid_for_input) + (most.output * prices.output);
    double billed = 0;
    while (budget.admits()) {
      std::vector<Amount> reserves;
      while (budget.admits()) {
        reserves.push_back(budget.spend(most));
      }
      for (const Amount reserved : reserves) {
        budget.settle({.reserved = reserved, .most = most, .used = most, .cost = cost});
        billed += cost;
      }
    }
    EXPECT_LE(billed, kBudget);
    EXPECT_GT(billed, kBudget - prices.most_for(most));
  }
}

}  // namespace
}  // namespace sluice
