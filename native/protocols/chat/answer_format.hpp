#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "codec.hpp"
#include "json_document.hpp"

namespace sluice {

// `outputType` and `labels`, as the schema that a model is held to and as the check on its answers.
class AnswerFormat {
 public:
  // Throws StreamError for a type that no strict schema expresses.
  explicit AnswerFormat(const CodecContext& context);

  // Empty for free text. Its root is an object, as the services demand: any other type is its member "answer".
  [[nodiscard]] const std::string& schema() const { return schema_; }

  // Appends one row, or throws StreamError and appends nothing.
  void read(std::string_view answer, std::span<ColumnBuilder> columns) const;

 private:
  [[nodiscard]] bool is_wrapped() const { return outputs_.front().name.empty(); }
  void write_type(const Field& field, TextWriter& out) const;
  void write_object(std::span<const Field> members, TextWriter& out) const;
  void read_typed(std::string_view text, std::span<ColumnBuilder> columns) const;
  void append_labels(const json::Value& value, ColumnBuilder& out) const;
  // As the user spelled it, since a model may change the letter case.
  [[nodiscard]] const std::string& label_for(std::string_view text) const;

  std::span<const Field> outputs_;
  std::span<const std::string> labels_;
  std::string schema_;
};

}  // namespace sluice
