#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "codec.hpp"
#include "json_document.hpp"
#include "reasoning.hpp"

namespace sluice {

// `outputType` and `labels`, as the schema that a model is held to and as the check on its answers.
class AnswerFormat {
 public:
  // How a schema says that a member may be null. Databricks takes only the first, and Gemini only the second.
  enum class Nullable : std::uint8_t { kTypeList, kAnyOf };

  explicit AnswerFormat(const CodecContext& context);

  // False for free text, which has no schema.
  [[nodiscard]] bool is_typed() const {
    return !is_wrapped() || outputs_.front().type != Type::Text || !labels_.empty();
  }

  // The labels, or true and false, where an answer is exactly one of them. Otherwise empty.
  [[nodiscard]] std::vector<std::string> choices() const;

  // Where such an answer has its value, or the blanks before that. Nothing if it seems to have two.
  [[nodiscard]] static std::optional<std::size_t> place_of_value(std::string_view answer);

  // Its root is an object, as the services demand: any other type is its member "answer". Throws StreamError for a type
  // that no strict schema expresses.
  [[nodiscard]] std::string schema(Nullable nullable) const;

  // Nothing if the reasoning never ends.
  [[nodiscard]] std::optional<std::string_view> without_reasoning(std::string_view text, const OwnMarks& own) const;

  // An example's answer, as the schema would have the model write it. Nothing for free text, or unless it is a label or
  // a value of the type.
  [[nodiscard]] std::optional<std::string> as_demanded(std::string_view answer) const;

  // Appends one row, or throws StreamError and appends nothing.
  void read(std::string_view answer, std::span<ColumnBuilder> columns) const;

 private:
  [[nodiscard]] bool is_wrapped() const { return outputs_.front().name.empty(); }
  void write_type(const Field& field, bool lists_null, Nullable nullable, TextWriter& out) const;
  void write_members(std::span<const Field> members, Nullable nullable, TextWriter& out) const;
  void read_typed(std::string_view text, std::span<ColumnBuilder> columns) const;
  void append_labels(const json::Value& value, ColumnBuilder& out) const;
  // A label or a list of them, as JSON.
  [[nodiscard]] std::string respelled(const json::Value& value) const;
  // As the user spelled it, since a model may change the letter case.
  [[nodiscard]] const std::string& label_for(std::string_view text) const;

  std::span<const Field> outputs_;
  std::span<const std::string> labels_;
};

}  // namespace sluice
