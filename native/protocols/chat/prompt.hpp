#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "answer_format.hpp"
#include "attachment.hpp"
#include "text_rows.hpp"
#include "text_template.hpp"

namespace sluice {

struct ChatMessage {
  std::string role;
  std::string text;
  // So many of the text's first bytes are a template's own.
  std::size_t lead = 0;
  // They come before the text.
  std::vector<Attachment> attachments;
  // The places in the text up to which the server is asked to cache the prompt, in order.
  std::vector<std::size_t> marks;
};

// Turns a row into messages: `system`, a conversation, and then `prompt` or else the one text that is left. Binary
// features are the last message's attachments.
class Prompt {
 public:
  // The text that is the same for each row, in bytes.
  struct Constants {
    std::size_t at_start = 0;
    // What comes after a part that differs from row to row, and that part's name.
    std::size_t behind = 0;
    std::string first_variable;
  };

  // Throws StreamError unless each feature has a place. The format must outlive it.
  Prompt(const CodecContext& context, const AnswerFormat& format, bool takes_audio);

  // Whether the column is all that the user says.
  [[nodiscard]] bool is_message(std::size_t column) const {
    return !prompt_ && (column == text_ || (column == conversation_ && !text_));
  }

  [[nodiscard]] bool has_conversation() const { return conversation_.has_value(); }
  [[nodiscard]] bool has_attachments() const { return !attachments_.empty(); }
  [[nodiscard]] Constants constants() const;

  void screen(const Table& table, RowFaults& faults) const;
  // They point into the table.
  [[nodiscard]] std::vector<ChatMessage> messages(const Table& table, std::size_t row) const;
  [[nodiscard]] std::string describe() const { return values_.describe(); }

 private:
  [[nodiscard]] bool fills_placeholder(std::size_t column) const;
  [[nodiscard]] ChatMessage filled(const char* role, const TextTemplate& text, const Table& table,
                                   std::size_t row) const;
  [[nodiscard]] std::vector<ChatMessage> turns(const Column& conversation, std::size_t row) const;
  [[nodiscard]] std::vector<Attachment> attachments(const Table& table, std::size_t row) const;

  const AnswerFormat& format_;
  bool takes_audio_;
  TextRows values_;
  std::optional<TextTemplate> system_;
  std::optional<TextTemplate> prompt_;
  std::optional<std::size_t> text_;
  std::optional<std::size_t> conversation_;
  std::vector<std::size_t> attachments_;
};

}  // namespace sluice
