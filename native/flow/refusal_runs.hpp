#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "sample.hpp"

namespace sluice {

// Tells a server that is full from one that refuses by chance. A refused request is replaced at once, so chance gives
// scattered refusals and a full server gives a run of them, however many other clients it has.
class RefusalRuns {
 public:
  struct Run {
    double refusals = 0;
    // That of its first request.
    std::size_t position = 0;
  };

  // So many in a row are not chance.
  [[nodiscard]] double proof() const { return kProof / -std::log(chance()); }

  // Gives the run that it completes, or one of no refusals. Requests between two refusals count as having passed.
  Run on_refusal(const Sent& sent) {
    const auto passed = static_cast<double>(std::max(sent.number, last_ + 1) - last_ - 1);
    skip(sent);
    if (passed > 0) {
      const double kept = kMemory / (kMemory + passed + in_a_row_);
      by_chance_ = (kept * by_chance_) + in_a_row_;
      requests_ = (kept * requests_) + passed + in_a_row_;
      in_a_row_ = 0;
    }
    // A CUSUM test of chance against a share of refusals that is well above it.
    const double full = chance() + kMostChance;
    evidence_ = std::max(0.0, evidence_ + (passed * std::log((1 - full) / (1 - chance()))));
    run_ = evidence_ > 0 ? Run{run_.refusals + 1, run_.position} : Run{1, sent.position};
    evidence_ += std::log(full / chance());
    ++in_a_row_;
    if (evidence_ < kProof) {
      return {};
    }
    evidence_ = in_a_row_ = 0;
    return run_;
  }

  // For a refusal that has another explanation.
  void skip(const Sent& sent) { last_ = std::max(last_, sent.number); }

 private:
  // The logarithm of the odds against chance: about one run in a thousand requests is a false one.
  static constexpr double kProof = 6.2;
  // More than this is taken for load, whatever its pattern.
  static constexpr double kMostChance = 0.35;
  // In requests. Chance is known to a few percent by then, and a change is soon noticed.
  static constexpr double kMemory = 200;

  [[nodiscard]] double chance() const { return std::clamp(by_chance_ / requests_, 2 / kMemory, kMostChance); }

  // Until it is measured, chance is taken to be halfway up its range.
  double by_chance_ = 2 * kMostChance;
  double requests_ = 4;
  std::uint64_t last_ = 0;
  double in_a_row_ = 0;
  double evidence_ = 0;
  Run run_;
};

}  // namespace sluice
