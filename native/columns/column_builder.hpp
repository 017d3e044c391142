#pragma once

#include <boost/container/vector.hpp>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "column.hpp"
#include "failure.hpp"

namespace sluice {

// They can grow without being zeroed.
using Bytes = boost::container::vector<std::byte>;

// The fault of no one row.
class ScoresTooLarge : public StreamError {
 public:
  ScoresTooLarge() : StreamError(FailureKind::kReply, "a batch's scores take more than 1 GiB. Lower batchSize.") {}
};

// Owns a column that grows at its end. A list, a map or a struct is added by appending to its children, and then
// ending it.
class ColumnBuilder {
 public:
  // Offsets have 32 bits, and a result must fit one Java array. Throws ScoresTooLarge beyond that.
  static void check_size(std::size_t bytes);

  // `field` must outlive the builder.
  explicit ColumnBuilder(const Field& field);

  [[nodiscard]] const Field& field() const { return *field_; }
  [[nodiscard]] std::size_t rows() const { return length_; }
  // Of its values and its children's.
  [[nodiscard]] std::size_t bytes() const;

  // Within all of its lists. A scalar's builder is its own.
  ColumnBuilder& items() { return field_->is_list() ? children_.front().items() : *this; }
  std::span<ColumnBuilder> children() { return children_; }

  // For the values within all of its lists, since growing copies them. Structs and maps have none.
  void reserve(std::size_t bytes) { items().values_.reserve(items().children_.empty() ? bytes : 0); }

  // Valid until the next change.
  [[nodiscard]] Column view() const;

  // Appends `count` numbers, for the caller to write. Not for Bool.
  std::byte* claim(std::size_t count);

  // T must be the field's own type; see append_number for all others.
  template <typename T>
  void push(T value) {
    if constexpr (std::is_same_v<T, std::uint8_t>) {
      push_boolean(value != 0);
    } else {
      std::memcpy(claim(1), &value, sizeof value);
    }
  }

  void push_text(std::string_view text);
  void push_null();
  // Also for a map.
  void end_list();
  void end_struct();
  // Drops all after the first `rows`, also the items of a list that was not ended.
  void truncate(std::size_t rows);
  // Copies a value of a column of the same type.
  void push_from(const Column& from, std::size_t index);
  // The same for these rows of another builder.
  void append(const ColumnBuilder& from, Range rows);
  // Keeps its buffers.
  void clear();

 private:
  [[nodiscard]] std::span<const std::byte> values() const { return {values_.data(), values_.size()}; }
  void push_boolean(bool value);
  void count_valid(std::size_t count);

  const Field* field_;
  std::size_t value_size_;
  std::size_t length_ = 0;
  // Empty until the first null.
  std::vector<std::byte> validity_;
  std::vector<std::uint32_t> offsets_;
  Bytes values_;
  std::vector<ColumnBuilder> children_;
  // The arrays that each value adds to, even a null.
  std::size_t arrays_ = 1;
};

std::vector<Column> views_of(std::span<const ColumnBuilder> builders);

}  // namespace sluice
