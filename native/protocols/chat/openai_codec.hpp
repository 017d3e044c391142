#pragma once

#include <string>

#include "chat_codec.hpp"

namespace sluice {

// What OpenAI's chat completions and its responses have in common.
class OpenAiCodec : public ChatCodec {
 protected:
  OpenAiCodec(const CodecContext& context, Dialect dialect);

  // The model and the tier, each followed by a comma.
  [[nodiscard]] std::string common_members() const;
  // How many alternatives to each token are asked for, and a comma. Nothing if `params` says.
  [[nodiscard]] std::string alternatives_member() const;
  // `adaptable` are refusals that adapt() is to see.
  [[nodiscard]] StatusRules common_rules(const StatusRules& adaptable) const;
  static void write_text_as(std::string_view type, std::string_view text, bool is_marked, TextWriter& out);
  // In quotes.
  static void write_data_url(const Attachment& attachment, TextWriter& out);
  // The members that give a document's name and content.
  static void write_file(const Attachment& document, std::size_t number, TextWriter& out);

 private:
  Headers write_messages(std::span<const ChatMessage> messages, const PromptMarks::Choice& cache,
                         TextWriter& out) const final;
  [[nodiscard]] bool bills_cache_writes(const json::Value& counts) const final;

  // Vertex AI takes the tier in a header.
  bool is_vertex_;
};

}  // namespace sluice
