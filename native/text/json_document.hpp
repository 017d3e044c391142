#pragma once

#include <boost/container/small_vector.hpp>
#include <cstddef>
#include <cstdint>
#include <list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "text_writer.hpp"

namespace sluice::json {

enum class Kind : std::uint8_t { kNull, kBoolean, kNumber, kText, kArray, kObject, kFloats };

// With kRowsAsFloats, a list of numbers that has one list around it becomes a single value of kind kFloats. That spares
// an embedding a Value for each of its numbers.
enum class Lists : std::uint8_t { kAsWritten, kRowsAsFloats };

// A value within a Document, where it is directly followed by all that it contains. Hold it by reference only.
class Value {
 public:
  // Steps through an array's items, or through an object's keys.
  class Iterator {
   public:
    Iterator(const Value* at, bool keys) : at_(at), keys_(keys) {}
    const Value& operator*() const { return *at_; }
    Iterator& operator++() {
      at_ += keys_ ? 1 : 0;
      at_ += at_->extent_;
      return *this;
    }
    bool operator==(const Iterator&) const = default;

   private:
    const Value* at_;
    bool keys_;
  };

  [[nodiscard]] Kind kind() const { return static_cast<Kind>(kind_); }
  [[nodiscard]] bool is_null() const { return kind() == Kind::kNull; }
  [[nodiscard]] bool is_array() const { return kind() == Kind::kArray; }
  [[nodiscard]] bool is_object() const { return kind() == Kind::kObject; }
  [[nodiscard]] bool is_scalar() const { return kind() < Kind::kArray; }

  // A text's content, or a number or a boolean as it was written, so that no digit is lost. Empty for all else.
  [[nodiscard]] std::string_view text() const { return {text_, is_scalar() ? size_ : 0}; }

  // For kFloats.
  [[nodiscard]] std::span<const float> floats() const { return {reinterpret_cast<const float*>(text_), size_}; }

  // The number of items or members.
  [[nodiscard]] std::size_t size() const { return is_scalar() ? 0 : size_; }
  [[nodiscard]] Iterator begin() const { return {this + 1, is_object()}; }
  [[nodiscard]] Iterator end() const { return {this + extent_, is_object()}; }

  // For a key: the value that it names.
  [[nodiscard]] const Value& member() const { return *(this + 1); }

  [[nodiscard]] const Value* find(std::string_view key) const;
  // Null where this is not an object with that key.
  const Value& operator[](std::string_view key) const;

 private:
  friend class Builder;

  const char* text_ = nullptr;
  std::uint32_t size_ = 0;
  std::uint32_t extent_ : 28 = 1;
  std::uint32_t kind_ : 4 = 0;
};

// A small reply needs no allocation.
using Values = boost::container::small_vector<Value, 64>;

// Parsed JSON, which may hold NaN and Infinity. It points into the text that it was made from.
class Document {
 public:
  static constexpr std::size_t kMaxDepth = 64;
  static constexpr std::size_t kMaxValues = std::size_t{1} << 24U;

  explicit Document(std::string_view text, Lists lists = Lists::kAsWritten);
  // A copy's texts would point into the original.
  Document(Document&&) noexcept = default;

  // Why the text could not be read, or empty. The root is then null.
  [[nodiscard]] const std::string& error() const { return error_; }
  [[nodiscard]] const Value& root() const { return values_.front(); }

 private:
  Values values_;
  std::list<std::string> unescaped_;
  std::list<std::vector<float>> float_lists_;
  std::string error_;
};

// Appends the value as JSON again. Not for a document with kRowsAsFloats.
void write(const Value& value, TextWriter& out);

}  // namespace sluice::json
