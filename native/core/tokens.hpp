#pragma once

#include <cstddef>

namespace sluice {

// What a request to a language model uses, or is expected to.
struct Tokens {
  double input = 0;
  double output = 0;

  [[nodiscard]] double total() const { return input + output; }
};

// A first guess, which the replies' usage corrects.
inline double tokens_in(std::size_t bytes) { return static_cast<double>(bytes) / 4; }

}  // namespace sluice
