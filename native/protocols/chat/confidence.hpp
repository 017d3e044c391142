#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "answer_format.hpp"
#include "json_document.hpp"

namespace sluice {

// How likely a model was to give its label rather than another allowed one, from the log probabilities of the tokens
// that spell it. A boolean has the labels true and false.
class Confidence {
 public:
  // Throws StreamError unless the answer is one label.
  explicit Confidence(const AnswerFormat& format);

  // Whether a reply's list of tokens says what the model might have written instead.
  static bool has_alternatives(const json::Value& tokens);

  // For an answer that the format has read. Throws StreamError where the tokens do not show it.
  [[nodiscard]] double of(std::string_view answer, const json::Value& tokens) const;

 private:
  // The labels as JSON has them, and as a server that ignores the schema does.
  std::vector<std::string> quoted_;
  std::vector<std::string> bare_;
  // Unless that alone tells two labels apart.
  bool ignores_case_ = true;
};

}  // namespace sluice
