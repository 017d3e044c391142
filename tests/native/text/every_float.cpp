// Writes all 2^32 floats as text, and reads each back as a float and as a double that is then narrowed.

#include <bit>
#include <future>
#include <iostream>
#include <thread>
#include <vector>

#include "number_text.hpp"
#include "text_writer.hpp"

namespace sluice {
namespace {

constexpr std::uint64_t kAll = std::uint64_t{1} << 32U;
constexpr std::size_t kBlock = 4096;

bool reads_back(std::string_view text, float value) {
  const auto is_same = [&](auto read) {
    return read && std::bit_cast<std::uint32_t>(static_cast<float>(*read)) == std::bit_cast<std::uint32_t>(value);
  };
  return std::isnan(value) ? text == "NaN" : is_same(parse_as<float>(text)) && is_same(parse_as<double>(text));
}

std::uint64_t count_right(std::uint64_t first, std::uint64_t stride) {
  std::uint64_t right = 0;
  TextWriter out;
  std::vector<float> values(kBlock);
  for (std::uint64_t start = first; start < kAll; start += stride) {
    for (std::size_t i = 0; i < kBlock; ++i) {
      values[i] = std::bit_cast<float>(static_cast<std::uint32_t>(start + i));
    }
    out.numbers(std::span<const float>(values), "NaN");
    const std::string texts = out.take();
    std::string_view rest = texts;
    for (const float value : values) {
      const std::string_view text = rest.substr(0, rest.find(','));
      rest.remove_prefix(text.size() + 1);
      if (reads_back(text, value)) {
        ++right;
      } else {
        std::cerr << text << " does not read back.\n";
      }
    }
  }
  return right;
}

}  // namespace
}  // namespace sluice

int main() try {
  const std::uint64_t threads = std::thread::hardware_concurrency();
  std::vector<std::future<std::uint64_t>> parts(threads);
  for (std::uint64_t i = 0; i < threads; ++i) {
    parts[i] = std::async(std::launch::async, sluice::count_right, i * sluice::kBlock, threads * sluice::kBlock);
  }
  std::uint64_t right = 0;
  for (auto& part : parts) {
    right += part.get();
  }
  std::cout << right << " of " << sluice::kAll << " floats read back.\n";
  return right == sluice::kAll ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
