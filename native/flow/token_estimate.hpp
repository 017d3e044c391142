#pragma once

#include "tokens.hpp"

namespace sluice {

// Corrects a codec's guesses by what recent replies have said that their requests used.
class TokenEstimate {
 public:
  [[nodiscard]] Tokens of(Tokens guess) const {
    return {guessed_.input > 0 ? guess.input * used_.input / guessed_.input : guess.input,
            guessed_.output > 0 ? guess.output * used_.output / guessed_.output : guess.output};
  }

  void learn(Tokens guess, Tokens used) {
    guessed_ = {(kDecay * guessed_.input) + guess.input, (kDecay * guessed_.output) + guess.output};
    used_ = {(kDecay * used_.input) + used.input, (kDecay * used_.output) + used.output};
  }

 private:
  static constexpr double kDecay = 0.99;

  Tokens guessed_;
  Tokens used_;
};

}  // namespace sluice
