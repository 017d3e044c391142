#pragma once

// How many tokens a reply says that it used, and how many a text can have.

#include <string_view>

#include "codec.hpp"
#include "json_document.hpp"

namespace sluice {

// No tokenizer makes fewer of this text.
double fewest_tokens_in(std::string_view text);

// Every token that a reply's member "usage" bills, by any service's names. Empty where it counts none.
Usage usage_in(const json::Value& counts);

// The same from a chat model's whole reply, which also names its tier.
Usage chat_usage_in(const json::Value& reply);

// The same for a service that writes no text, and so bills all as input.
Usage input_usage_in(const json::Value& counts);

// Ollama and others drop what does not fit the model's context, and answer as usual. Only the count shows it.
class CutInputCheck {
 public:
  // It finds nothing where `params` asks the server to truncate.
  explicit CutInputCheck(const wire::ProtocolConfigT& options);

  [[nodiscard]] bool finds_cut(const Usage& usage, double fewest_tokens) const;

 private:
  bool allows_cut_ = false;
};

}  // namespace sluice
