#pragma once

#include <string>
#include <vector>

#include "answer_format.hpp"

namespace sluice {

// One way to tell a service what type of answer is wanted.
struct SchemaForm {
  // For the server to enforce. Empty if it is not to.
  std::string schema;
  // The server is to enforce only that the answer is JSON.
  bool is_json_mode = false;
  // For the model to read, where the server is not given the schema.
  std::string instruction;
};

// The best first: a server that refuses one is sent the next. Free text has one, which says nothing.
std::vector<SchemaForm> schema_forms(const AnswerFormat& format, bool has_json_mode);

}  // namespace sluice
