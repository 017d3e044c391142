#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "codec.hpp"
#include "prompt.hpp"

namespace sluice {

// Decides where a request asks the server to cache its prompt. Writing to that cache costs a quarter more than plain
// input and reading it a tenth, so a start is marked only if it is there already, or if the next row has it too.
class PromptMarks {
 public:
  enum class Places : std::uint8_t { kNowhere, kBetweenMessages, kAnywhere };

  // How a protocol's services cache.
  struct Rules {
    // Until a reply shows that the server bills writes. Other servers may put a line break between a text's parts.
    Places at_first = Places::kNowhere;
    // Unless it is told otherwise, it writes each whole prompt.
    bool writes_unasked = false;
    bool can_mark_answers = true;
  };

  struct Choice {
    PromptCacheUse use;
    // The request is to say that only what is marked should be written.
    bool is_explicit = false;
  };

  // Gives no message where there is no next row.
  using NextRow = std::function<std::vector<ChatMessage>()>;

  // The first two must outlive it.
  PromptMarks(const CodecContext& context, const Prompt& prompt, Rules rules);

  [[nodiscard]] bool wants_next_row() const { return wants_next_row_; }

  // Sets the messages' marks. `head` is all else that the request has.
  Choice mark(std::vector<ChatMessage>& messages, std::string_view head, const NextRow& next_row);

  void on_answered(const PromptCacheUse& use);
  void on_usage(const Usage& usage, bool bills_writes, const std::vector<ChatMessage>& asked);

  // So that the two below see a refusal that names the marks.
  void add_rules(StatusRules& rules) const;
  // These are true if the request's row is to be sent again. The second is for a refusal that nothing explains.
  bool is_refusal_of_marks(const PromptCacheUse& use, const Reply& rejection);
  bool tries_without_marks(const PromptCacheUse& use);

  // A line for `check`, or nothing.
  [[nodiscard]] std::string describe() const;

 private:
  // A place at which a start may end.
  struct Cut {
    std::size_t message = 0;
    std::size_t offset = 0;
    // Of all before it.
    std::uint64_t hash = 0;
  };

  // What the shared notes say now.
  struct Server {
    Places places = Places::kNowhere;
    bool is_unknown = false;
    bool is_explicit = false;
    bool takes_marks = false;
    // Nothing has read what marks wrote.
    bool is_wasteful = false;
  };

  [[nodiscard]] Server server() const;
  // The shortest first.
  [[nodiscard]] std::vector<Cut> cuts_in(const std::vector<ChatMessage>& messages, std::uint64_t seed,
                                         Places places) const;
  [[nodiscard]] bool is_stored(const Cut& cut, TimePoint now) const;
  [[nodiscard]] PromptCacheNotes& notes() const { return context_.learned->prompt_cache; }

  const CodecContext& context_;
  const Prompt& prompt_;
  Rules rules_;
  // When this stream last marked each start. Its requests may still be on their way.
  std::map<std::uint64_t, TimePoint> marked_;
  bool has_constant_start_;
  // In a row.
  unsigned unlike_neighbours_ = 0;
  // While marks are wasteful: the requests that have gone without, and after how many one tries them again.
  std::size_t unmarked_ = 0;
  std::size_t pause_;
  bool wants_next_row_ = false;
  bool is_control_next_ = false;
  // Those that have not been refused, and the rows that go unmarked while they are out.
  unsigned controls_ = 0;
  std::size_t rows_to_rest_ = 0;
};

}  // namespace sluice
