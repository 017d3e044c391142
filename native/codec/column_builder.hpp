#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "column.hpp"

namespace sluice {

// Owns a column that grows at its end. A row is one value, or for a list any number of them and then end_list().
class ColumnBuilder {
 public:
  // `field` must outlive the builder.
  explicit ColumnBuilder(const Field& field);

  [[nodiscard]] const Field& field() const { return *field_; }
  [[nodiscard]] std::size_t rows() const { return field_->list ? list_offsets_.size() - 1 : count_; }

  // Valid until the next change.
  [[nodiscard]] Column view() const;

  // Appends `count` fixed-size values, for the caller to write.
  std::byte* claim(std::size_t count);

  // T must be the field's own type; see append_number for all others.
  template <typename T>
  void push(T value) {
    std::memcpy(claim(1), &value, sizeof value);
  }

  void push_text(std::string_view text);
  // A null scalar, or a null within a list.
  void push_null();
  void end_list();
  // A null scalar, or a null list.
  void push_null_row();
  // Copies a row of a column of the same type.
  void push_row(const Column& from, std::size_t row);
  void clear();

 private:
  const Field* field_;
  std::size_t value_size_;
  std::size_t count_ = 0;
  std::vector<std::byte> values_;
  std::vector<std::uint32_t> text_offsets_;
  std::vector<std::uint8_t> nulls_;
  std::vector<std::uint32_t> list_offsets_;
  std::vector<std::uint8_t> list_nulls_;
};

}  // namespace sluice
