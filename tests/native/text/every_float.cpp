// Writes all 2^32 floats with each set of kernels, and reads each back as a float, as a double that is then narrowed,
// and as an item of a list.

#include <algorithm>
#include <bit>
#include <future>
#include <iostream>
#include <string>
#include <thread>
#include <vector>

#include "kernels.hpp"
#include "number_text.hpp"

namespace sluice {
namespace {

constexpr std::uint64_t kAll = std::uint64_t{1} << 32U;
constexpr std::size_t kBlock = 4096;

template <typename T>
bool is_same(std::optional<T> read, float value) {
  return read && std::bit_cast<std::uint32_t>(static_cast<float>(*read)) == std::bit_cast<std::uint32_t>(value);
}

bool reads_back(std::string_view text, float value) {
  const std::string_view number = text.substr(0, text.size() - 1);
  return std::isnan(value) ? text.empty()
                           : is_same(parse_as<float>(number), value) && is_same(parse_as<double>(number), value);
}

bool is_right(const std::vector<float>& values) {
  std::vector<TextSlot> wanted(values.size());
  scalar_kernels().write_floats(values, wanted.data());
  bool is_right = std::ranges::equal(wanted, values, reads_back, &TextSlot::text);
  std::string list;
  for (const TextSlot& slot : wanted) {
    list += slot.text();
  }
  list.resize(list.size() - (list.empty() ? 0 : 1));
  std::vector<TextSlot> found(values.size());
  std::vector<float> read;
  for (const Kernels& set : available_kernels().subspan(1)) {
    set.write_floats(values, found.data());
    is_right &= std::ranges::equal(found, wanted, {}, &TextSlot::text, &TextSlot::text);
    is_right &= !std::isfinite(values.front()) || (set.read_floats(list, read) && read == values);
  }
  return is_right;
}

std::uint64_t count_right(std::uint64_t first, std::uint64_t stride) {
  std::uint64_t right = 0;
  std::vector<float> values(kBlock);
  for (std::uint64_t start = first; start < kAll; start += stride) {
    for (std::size_t i = 0; i < kBlock; ++i) {
      values[i] = std::bit_cast<float>(static_cast<std::uint32_t>(start + i));
    }
    if (is_right(values)) {
      right += kBlock;
    } else {
      std::cerr << "One is wrong among the floats from " << values.front() << " on.\n";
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
