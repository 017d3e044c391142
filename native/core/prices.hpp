#pragma once

#include <algorithm>

#include "tokens.hpp"

namespace sluice {

// The options price.*, with those of tokens for one token.
struct Prices {
  double input = 0;
  double cached_input = 0;
  double cache_write = 0;
  double output = 0;
  double request = 0;
  double discount = 0;

  // Of a request with these tokens, whichever kind its input turns out to be.
  [[nodiscard]] double most_for(Tokens tokens) const {
    return request + (tokens.input * std::max({input, cached_input, cache_write})) + (tokens.output * output);
  }
};

// What is spent, in the two measures that a budget may have beside requests.
struct Amount {
  double tokens = 0;
  double cost = 0;

  [[nodiscard]] bool is_zero() const { return tokens == 0 && cost == 0; }

  friend Amount operator+(Amount one, Amount other) { return {one.tokens + other.tokens, one.cost + other.cost}; }
  friend Amount operator-(Amount one, Amount other) { return {one.tokens - other.tokens, one.cost - other.cost}; }
};

}  // namespace sluice
