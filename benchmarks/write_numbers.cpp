// Prints the nanoseconds that TextWriter takes for a float, a double and a price. It is built against the working tree
// and against earlier commits, so it uses only what all of them have.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <iostream>
#include <random>
#include <vector>

#include "text_writer.hpp"

namespace {

// The least of several rounds, over more values than a branch predictor can learn.
template <typename T, typename Make>
double nanoseconds(const Make& make) {
  constexpr std::size_t kRow = 100;
  std::vector<T> values(1024 * kRow);
  std::ranges::generate(values, make);
  sluice::TextWriter out;
  std::chrono::duration<double, std::nano> least = std::chrono::hours(1);
  for (int round = 0; round < 30; ++round) {
    const auto start = std::chrono::steady_clock::now();
    for (std::size_t row = 0; row < values.size(); row += kRow) {
      out.numbers(std::span<const T>(&values[row], kRow), "null");
    }
    least = std::min<decltype(least)>(least, std::chrono::steady_clock::now() - start);
    out.take();
  }
  return least.count() / static_cast<double>(values.size());
}

}  // namespace

int main() {
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed)
  std::normal_distribution normal;
  std::cout << nanoseconds<float>([&] { return static_cast<float>(normal(random)); }) << ' '
            << nanoseconds<double>([&] { return normal(random); }) << ' '
            << nanoseconds<double>([&] { return std::round(std::exp(8 + normal(random))) / 100; }) << '\n';
}
