#include "schema_forms.hpp"

namespace sluice {

std::vector<SchemaForm> schema_forms(const AnswerFormat& format, bool has_json_mode) {
  if (!format.is_typed()) {
    return {SchemaForm{}};
  }
  const std::string schema = format.schema(AnswerFormat::Nullable::kTypeList);
  std::vector<SchemaForm> forms{{.schema = schema}};
  if (std::string other = format.schema(AnswerFormat::Nullable::kAnyOf); other != schema) {
    forms.push_back({.schema = std::move(other)});
  }
  // JSON mode is refused unless a message has the word, and some servers look for it in lower case.
  const std::string instruction =
      "Answer with one json object and nothing else. It must follow this JSON schema: " + schema;
  if (has_json_mode) {
    forms.push_back({.is_json_mode = true, .instruction = instruction});
  }
  forms.push_back({.instruction = instruction});
  return forms;
}

}  // namespace sluice
