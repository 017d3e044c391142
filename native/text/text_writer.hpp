#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>

namespace sluice {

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

  // A floating-point number always has a point or an exponent, so that no reader takes it for an integer. It reads
  // back unchanged, a float also by way of a double. NaN is written as `missing`.
  void number(float value, std::string_view missing);
  void number(double value, std::string_view missing);
  void integer(std::int64_t value);
  void integer(std::uint64_t value);

  template <std::integral T>
  void number(T value, std::string_view /*missing*/) {
    integer(static_cast<std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>>(value));
  }

  // As `number`, with a comma after each.
  template <std::floating_point T>
  void numbers(std::span<const T> values, std::string_view missing);

  void json_text(std::string_view text);
  // Quoted where it is empty or could be taken for more than one cell.
  void csv_text(std::string_view text);

  // Gives what was written, and starts again.
  std::string take();

 private:
  void escaped_json_text(std::string_view text);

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
