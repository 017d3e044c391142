#pragma once

namespace sluice {

// What a request to a language model uses, or is expected to.
struct Tokens {
  double input = 0;
  double output = 0;

  [[nodiscard]] double total() const { return input + output; }
};

}  // namespace sluice
