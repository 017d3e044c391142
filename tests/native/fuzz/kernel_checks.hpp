#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

#include "kernels.hpp"

namespace sluice::testing {

template <typename T>
bool write_alike(std::string_view bytes, void (*one)(std::span<const T>, TextSlot*), decltype(one) other) {
  std::vector<T> values(bytes.size() / sizeof(T));
  std::ranges::copy(bytes.substr(0, values.size() * sizeof(T)), reinterpret_cast<char*>(values.data()));
  std::vector<TextSlot> found(values.size());
  std::vector<TextSlot> wanted(values.size());
  one(values, found.data());
  other(values, wanted.data());
  return std::ranges::equal(found, wanted, {}, &TextSlot::text, &TextSlot::text);
}

// Whether both readers refuse `text`, or both give the same.
template <typename T, typename Read>
bool read_alike(std::size_t size, const Kernels& set, const Read& read) {
  std::vector<T> found(size);
  std::vector<T> wanted(size);
  const bool is_valid = read(scalar_kernels(), wanted);
  return read(set, found) == is_valid &&
         (!is_valid || std::ranges::equal(std::as_bytes(std::span(found)), std::as_bytes(std::span(wanted))));
}

// Takes `bytes` for numbers of each type, and for each kind of text.
inline bool kernels_agree(std::string_view bytes) {
  const Kernels& scalar = scalar_kernels();
  const std::string_view groups = bytes.substr(bytes.size() % 4);
  const auto floats = [&](const Kernels& set, auto& out) { return set.read_floats(bytes, out); };
  const auto base64 = [&](const Kernels& set, auto& out) { return set.read_base64(groups, out.data()); };
  return std::ranges::all_of(available_kernels().subspan(1), [&](const Kernels& set) {
    return write_alike(bytes, set.write_floats, scalar.write_floats) &&
           write_alike(bytes, set.write_doubles, scalar.write_doubles) &&
           write_alike(bytes, set.write_integers, scalar.write_integers) &&
           set.find_escape(bytes) == scalar.find_escape(bytes) && read_alike<float>(0, set, floats) &&
           read_alike<std::byte>(groups.size() / 4 * 3, set, base64);
  });
}

}  // namespace sluice::testing
