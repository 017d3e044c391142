#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "tensor_spec.hpp"
#include "text_writer.hpp"

namespace sluice {

// What a server takes in its tensors.
struct TensorStyle {
  bool binary = false;
  // Triton: texts may be any bytes, but never null.
  bool texts_are_bytes = false;
  // For NaN in JSON.
  std::string missing;
};

// Makes one of a request's input tensors from its columns.
class TensorInput {
 public:
  // A lone scalar column of unknown shape goes as [N] if it `is_named`, else as [N,1]. Throws StreamError if the
  // columns cannot fill the tensor.
  TensorInput(const CodecContext& context, InputPlan plan, bool is_named);

  void screen(const Table& table, const TensorStyle& style, RowFaults& faults);

  // Whether each row needs a request of its own, from now on.
  [[nodiscard]] bool is_one_at_a_time() const { return one_at_a_time_; }

  // Servers take 16-bit floats only in binary, and few decode base64.
  [[nodiscard]] bool needs_binary() const {
    return type_ == Datatype::kFp16 || type_ == Datatype::kBf16 || holds_bytes_;
  }

  // Writes the tensor's JSON object. Returns its binary data, if it has any: valid until the next call, and if
  // is_borrowed() then as long as the table.
  std::span<const std::byte> write(TextWriter& out, const Table& table, Range rows, const TensorStyle& style);
  [[nodiscard]] bool is_borrowed(std::span<const std::byte> data) const {
    return data.data() != reinterpret_cast<const std::byte*>(packed_.data());
  }

  [[nodiscard]] std::string describe() const;

 private:
  void choose_type();
  void choose_shape(bool is_named);
  void choose_widths();
  void screen_lengths(const Table& table, RowFaults& faults);
  void screen_shapes(const Column& column, std::size_t rows, RowFaults& faults);
  void screen_numbers(const Column& column, std::size_t rows, RowFaults& faults);
  [[nodiscard]] std::vector<std::int64_t> shape_of(const Table& table, Range rows, std::size_t width) const;
  std::span<const std::byte> pack_numbers(const Table& table, Range rows, std::size_t width, Datatype type);
  void write_texts(TextWriter& out, const Table& table, Range rows, bool binary);
  [[noreturn]] void refuse(const std::string& problem) const;

  CodecContext context_;
  TensorSpec spec_;
  std::vector<std::size_t> columns_;
  std::string quoted_name_;
  Datatype type_{};
  bool holds_bytes_ = false;
  bool has_batch_dimension_ = true;
  // Its one column is arrays of arrays, whose lengths are the dimensions.
  bool has_own_shape_ = false;
  // A row's dimensions. Unless it has its own, at most one is -1, and the others multiply to `fixed_values_`.
  std::vector<std::int64_t> row_shape_;
  std::size_t fixed_values_ = 1;
  // For each column: a rule for a list, unless the model takes it in any length.
  std::vector<std::optional<WidthRule>> widths_;
  bool one_at_a_time_ = false;
  std::string packed_;
  std::string scratch_;
};

}  // namespace sluice
