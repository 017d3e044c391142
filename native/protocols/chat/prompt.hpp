#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "text_rows.hpp"
#include "text_template.hpp"

namespace sluice {

struct ChatImage {
  std::string_view media_type;
  std::string_view bytes;
};

struct ChatMessage {
  std::string role;
  std::string text;
  std::vector<ChatImage> images;
};

// Turns a row into messages: `system`, a conversation, and then `prompt` or else the one text that is left. Binary
// features are the last message's images.
class Prompt {
 public:
  // Throws StreamError unless each feature has a place.
  explicit Prompt(const CodecContext& context);

  // Whether the column is all that the user says.
  [[nodiscard]] bool is_message(std::size_t column) const {
    return !prompt_ && (column == text_ || (column == conversation_ && !text_));
  }

  void screen(const Table& table, RowFaults& faults) const;
  // They point into the table.
  [[nodiscard]] std::vector<ChatMessage> messages(const Table& table, std::size_t row) const;
  [[nodiscard]] std::string describe() const { return values_.describe(); }

 private:
  [[nodiscard]] bool fills_placeholder(std::size_t column) const;
  [[nodiscard]] std::string filled(const TextTemplate& text, const Table& table, std::size_t row) const;
  [[nodiscard]] std::vector<ChatImage> images(const Table& table, std::size_t row) const;

  TextRows values_;
  std::optional<TextTemplate> system_;
  std::optional<TextTemplate> prompt_;
  std::optional<std::size_t> text_;
  std::optional<std::size_t> conversation_;
  std::vector<std::size_t> images_;
};

}  // namespace sluice
