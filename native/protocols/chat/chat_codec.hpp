#pragma once

#include <string>
#include <vector>

#include "answer_format.hpp"
#include "codec.hpp"
#include "prompt.hpp"
#include "schema_forms.hpp"
#include "token_counts.hpp"

namespace sluice {

// A conversation for each row, and one answer to it. A protocol says how its service spells the two.
class ChatCodec : public Codec {
 public:
  [[nodiscard]] std::size_t max_rows() const final { return 1; }
  [[nodiscard]] bool needs_content(std::size_t column) const final { return prompt_.is_message(column); }
  void screen(const Table& table, RowFaults& faults) final { prompt_.screen(table, faults); }
  void encode(const Table& table, Range rows, Request& request) final;
  Usage decode(const Reply& reply, const Table& table, Range sent, RowSink& sink) final;
  [[nodiscard]] Usage usage_of_unread(const Reply& reply) const final;
  bool adapt(const Request& sent, std::size_t rows, const Reply& rejection) override;
  [[nodiscard]] std::string describe() const final;

 protected:
  enum class Ending : std::uint8_t { kWhole, kAborted, kCutOff, kRefused, kFiltered, kOther };

  struct Answer {
    // A text, or a list of parts. Null where the reply is of another kind.
    const json::Value* content = nullptr;
    Ending ending = Ending::kOther;
    std::string_view reason;
  };

  ChatCodec(const CodecContext& context, bool has_json_mode);

  // All of the body's members that are the same for each row, each followed by a comma.
  [[nodiscard]] virtual std::string constant_members(const SchemaForm& form, unsigned cap_form) const = 0;
  // Writes the items of the list "messages", its closing bracket, and any members that follow it.
  virtual Headers write_messages(const std::vector<ChatMessage>& messages, TextWriter& out) const = 0;
  [[nodiscard]] virtual Answer find_answer(const json::Value& reply) const = 0;
  virtual void write_image(const ChatImage& image, TextWriter& out) const = 0;
  // Where a message's parts have no "type", even a plain text is a list of them.
  [[nodiscard]] virtual bool has_typed_parts() const { return true; }
  // An answer was longer than maxTokens allows.
  virtual void on_cap_ignored() {}

  // For a service that takes instructions elsewhere: writes the other messages and their bracket, and gives those.
  std::string write_turns(const std::vector<ChatMessage>& messages, TextWriter& out) const;
  // Followed by a comma.
  void write_message(const ChatMessage& message, TextWriter& out) const;
  // Adds the rules by which adapt() sees the first refusal of a schema.
  void add_schema_rules(StatusRules& rules) const;
  // Whether a request that is made now has the same form.
  bool is_current(const Request& sent) { return sent.text.starts_with(head().text); }
  [[nodiscard]] const wire::ProtocolConfigT& options() const { return context_.options; }
  [[nodiscard]] Adaptations& learned() const { return *context_.learned; }

 private:
  // A request's text up to its first message.
  struct Head {
    unsigned schema_form = 0;
    unsigned cap_form = 0;
    std::string text;
    double most_output = 0;
  };

  const Head& head();
  void take_answer(Ending ending, std::string_view reason, std::string_view text, const std::vector<ChatMessage>& asked,
                   RowSink& sink) const;

  CodecContext context_;
  Prompt prompt_;
  AnswerFormat format_;
  std::vector<SchemaForm> forms_;
  CutInputCheck cut_check_;
  Head head_;
  TextWriter out_;
};

}  // namespace sluice
