#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "answer_format.hpp"
#include "codec.hpp"
#include "confidence.hpp"
#include "prompt_marks.hpp"
#include "schema_forms.hpp"
#include "token_counts.hpp"

namespace sluice {

// A conversation for each row, and one answer to it. A protocol says how its service spells the two.
class ChatCodec : public Codec {
 public:
  [[nodiscard]] std::size_t max_rows() const final { return 1; }
  [[nodiscard]] bool needs_content(std::size_t column) const final { return prompt_.is_message(column); }
  [[nodiscard]] bool wants_next_row() const final { return marks_.wants_next_row(); }
  void screen(const Table& table, RowFaults& faults) final { prompt_.screen(table, faults); }
  void encode(const Table& table, Range rows, Request& request) final;
  void on_answered(const PromptCacheUse& use) final { marks_.on_answered(use); }
  Usage decode(const Reply& reply, const Table& table, Range sent, RowSink& sink) final;
  [[nodiscard]] Usage usage_of_unread(const Reply& reply) const final;
  [[nodiscard]] StatusRules status_rules() const final;
  bool adapt(const Request& sent, std::size_t rows, const Reply& rejection) final;
  [[nodiscard]] std::string describe() const final;

 protected:
  enum class Ending : std::uint8_t { kWhole, kAborted, kCutOff, kRefused, kFiltered, kOther };

  struct Answer {
    // A text, or a list of parts. Null where the reply is of another kind.
    const json::Value* content = nullptr;
    Ending ending = Ending::kOther;
    std::string_view reason;
    // Those of the content, each with its log probability and its alternatives.
    const json::Value* tokens = nullptr;
  };

  struct Dialect {
    std::string_view messages_key = "messages";
    bool has_json_mode = false;
    // All instructions are then joined into the first message, for the protocol to write elsewhere.
    bool has_system_apart = false;
    // Otherwise even a plain text is a list of parts.
    bool takes_bare_text = true;
    bool takes_audio = false;
    bool has_logprobs = false;
    PromptMarks::Rules cache;
  };

  ChatCodec(const CodecContext& context, Dialect dialect);

  // All of the body's members that are the same for each row, each followed by a comma.
  [[nodiscard]] virtual std::string constant_members(const SchemaForm& form, unsigned cap_form) const = 0;
  // Writes the items of the list of messages, its closing bracket, and any members that follow it.
  virtual Headers write_messages(std::span<const ChatMessage> messages, const PromptMarks::Choice& cache,
                                 TextWriter& out) const = 0;
  // These two write parts of a message. `number` counts its attachments from 1.
  virtual void write_text(std::string_view text, bool is_marked, TextWriter& out) const = 0;
  virtual void write_attachment(const Attachment& attachment, std::size_t number, TextWriter& out) const = 0;
  [[nodiscard]] virtual Answer find_answer(const json::Value& reply) const = 0;
  // Whether a reply's member "usage" is that of a service which bills writes to its cache of prompts.
  [[nodiscard]] virtual bool bills_cache_writes(const json::Value& /*counts*/) const { return false; }
  [[nodiscard]] virtual StatusRules own_rules() const = 0;
  // True if the cap was refused, and now has another form.
  virtual bool adapt_cap(const Request& /*sent*/, const Reply& /*rejection*/) { return false; }
  // An answer was longer than maxTokens allows.
  virtual void on_cap_ignored() {}

  // With the list's closing bracket.
  void write_list(std::span<const ChatMessage> messages, TextWriter& out) const;
  // For a dialect that has its system apart: the other messages, and then the member "system".
  void write_list_and_system(std::span<const ChatMessage> messages, TextWriter& out) const;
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
  [[nodiscard]] std::vector<ChatMessage> messages_of(const Table& table, std::size_t row) const;
  void write_content(const ChatMessage& message, TextWriter& out) const;
  bool adapt_schema(const Request& sent, const Reply& rejection);
  void end_if_logprobs_refused(const Request& sent, const Reply& rejection);
  // Gives the part of the text that has become the row's score, if any has.
  std::optional<std::string_view> take_answer(Ending ending, std::string_view reason, std::string_view text,
                                              const std::vector<ChatMessage>& asked, RowSink& sink) const;

  CodecContext context_;
  Dialect dialect_;
  AnswerFormat format_;
  std::optional<Confidence> confidence_;
  Prompt prompt_;
  PromptMarks marks_;
  std::vector<SchemaForm> forms_;
  CutInputCheck cut_check_;
  Head head_;
  TextWriter out_;
};

}  // namespace sluice
