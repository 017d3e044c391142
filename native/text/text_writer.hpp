#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "kernels.hpp"
#include "number_slots.hpp"

namespace sluice {

// As many slots as stay in the first-level cache beside their text.
constexpr std::size_t kSlotsAtOnce = 128;

// For up to kSlotsAtOnce values.
template <typename T>
void fill_number_slots(std::span<const T> values, TextSlot* slots) {
  // The next call mostly takes the values that follow, and the processor does not foresee that for many columns by
  // turns.
  for (std::size_t at = 0; at < values.size_bytes(); at += 64) {
    __builtin_prefetch(reinterpret_cast<const char*>(values.data()) + values.size_bytes() + at);
  }
  if constexpr (std::is_same_v<T, float>) {
    kernels().write_floats(values, slots);
  } else if constexpr (std::is_same_v<T, double>) {
    kernels().write_doubles(values, slots);
  } else if constexpr (std::is_same_v<T, std::int64_t>) {
    kernels().write_integers(values, slots);
  } else if constexpr (std::is_same_v<T, std::uint64_t>) {
    std::ranges::transform(values, slots, [](T value) { return slot_of(value); });
  } else {
    std::array<std::int64_t, kSlotsAtOnce> wide;
    std::ranges::copy(values, wide.begin());
    kernels().write_integers({wide.data(), values.size()}, slots);
  }
}

// Writes a body into a buffer that is kept from one request to the next.
class TextWriter {
 public:
  void put(char c) {
    *room(1) = c;
    ++size_;
  }

  void put(std::string_view text) { size_ += text.copy(room(text.size()), text.size()); }

  [[nodiscard]] std::size_t size() const { return size_; }

  void drop_comma() { size_ -= size_ != 0 && buffer_[size_ - 1] == ',' ? 1 : 0; }

  // Ends a list whose items were each followed by a comma.
  void close(char bracket) {
    drop_comma();
    put(bracket);
  }

  // Every `stride`th slot. `otherwise` is called with the count before each empty one, and writes in its place.
  template <typename Otherwise>
  void put(const TextSlot* slots, std::size_t count, std::size_t stride, const Otherwise& otherwise) {
    for (std::size_t i = 0; (i += put_filled(slots + (i * stride), count - i, stride)) < count;) {
      otherwise(i);
      if (++i == count) {
        return;
      }
    }
  }

  void integer(std::int64_t value) { put(std::to_string(value)); }

  // With a comma after each. NaN is written as `missing`.
  template <typename T>
  void numbers(std::span<const T> values, std::string_view missing) {
    std::array<TextSlot, kSlotsAtOnce> slots;
    for (std::size_t done = 0; done < values.size(); done += slots.size()) {
      const std::size_t count = std::min(slots.size(), values.size() - done);
      fill_number_slots(values.subspan(done, count), slots.data());
      put(slots.data(), count, 1, [&](std::size_t /*i*/) {
        put(missing);
        put(',');
      });
    }
  }

  void json_text(std::string_view text);
  // Padded, and in one line.
  void base64(std::string_view bytes);
  // Quoted where it is empty or could be taken for more than one cell.
  void csv_text(std::string_view text);

  // Gives what was written, and starts again.
  std::string take();
  // The same, into a buffer that may have room already.
  void take(std::string& into) { into.assign(buffer_.data(), std::exchange(size_, 0)); }

 private:
  // Stops at an empty one, and gives how many it wrote.
  std::size_t put_filled(const TextSlot* slots, std::size_t count, std::size_t stride);

  char* room(std::size_t bytes) {
    if (buffer_.size() - size_ < bytes) {
      buffer_.resize(2 * (size_ + bytes));
    }
    return buffer_.data() + size_;
  }

  std::string buffer_;
  std::size_t size_ = 0;
};

std::string json_quoted(std::string_view text);

}  // namespace sluice
