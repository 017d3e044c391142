#include "reasoning.hpp"

#include <algorithm>
#include <array>

#include "encodings.hpp"

namespace sluice {
namespace {

struct MarkPair {
  std::string_view open;
  std::string_view close;
  // A prompt may ask for such a tag in the answer. The others are models' own, and a prompt names them to forbid them.
  bool is_plain_word = false;
};

constexpr auto kMarks = std::to_array<MarkPair>({
    {"<think>", "</think>"},
    {"<thinking>", "</thinking>", true},
    {"<thought>", "</thought>", true},
    {"<reasoning>", "</reasoning>", true},
    {"<seed:think>", "</seed:think>"},
    {"<mm:think>", "</mm:think>"},
    {"[THINK]", "[/THINK]"},
    {"◁think▷", "◁/think▷"},
    {"<|START_THINKING|>", "<|END_THINKING|>"},
    {"<|begin_of_thought|>", "<|end_of_thought|>"},
    {"<|channel>thought", "<channel|>"},
    // gpt-oss, with its special tokens and without them.
    {"<|channel|>", "<|channel|>final<|message|>"},
    {"<|channel|>", "assistantfinal"},
});

constexpr std::size_t kNowhere = std::string_view::npos;

// Drops the blocks that the text begins with, one after another.
template <typename Counts>
std::optional<std::string_view> after_blocks(std::string_view text, const Counts& counts) {
  while (true) {
    const std::string_view start = without_leading_blanks(text);
    const auto* marks = std::ranges::find_if(
        kMarks, [&](const MarkPair& each) { return start.starts_with(each.open) && counts(each); });
    if (marks == kMarks.end()) {
      return text;
    }
    const std::size_t close = start.find(marks->close);
    if (close == kNowhere) {
      return std::nullopt;
    }
    text = without_leading_blanks(start.substr(close + marks->close.size()));
  }
}

// As in: the tag "</think>" ends it.
bool is_mentioned(std::string_view text, std::size_t at, std::size_t size) {
  const std::string_view after = text.substr(at + size, 1);
  return at > 0 && std::string_view(" `'\"(").find(text[at - 1]) != kNowhere && after != "\n";
}

}  // namespace

std::optional<std::string_view> text_after_reasoning(std::string_view text, const OwnMarks& own) {
  const auto counts = [&](const MarkPair& marks) { return !marks.is_plain_word || !own.is_asked_for(marks.open); };
  if (const auto rest = after_blocks(text, counts); !rest || rest->size() < text.size()) {
    return rest;
  }
  // Many chat templates write the opening mark themselves, so that the text begins within the reasoning.
  for (const MarkPair& marks : kMarks) {
    const std::size_t close = text.find(marks.close);
    if (close != kNowhere && text.find(marks.open) >= close && !is_mentioned(text, close, marks.close.size()) &&
        !own.may_be_quoted(marks.close)) {
      return without_leading_blanks(text.substr(close + marks.close.size()));
    }
  }
  return text;
}

std::optional<std::string_view> value_after_reasoning(std::string_view text, bool (*is_answer)(std::string_view)) {
  // Each round reads all of the text, so a reply of marks alone must not have many.
  constexpr int kMostBlocks = 16;
  for (int block = 0; block < kMostBlocks; ++block) {
    const auto* first =
        std::ranges::min_element(kMarks, {}, [&](const MarkPair& each) { return text.find(each.close); });
    const std::size_t close = text.find(first->close);
    const bool opens =
        std::ranges::any_of(kMarks, [&](const MarkPair& each) { return text.find(each.open) != kNowhere; });
    if ((close == kNowhere && !opens) || is_answer(text)) {
      return text;
    }
    if (close == kNowhere) {
      break;
    }
    text.remove_prefix(close + first->close.size());
  }
  return std::nullopt;
}

}  // namespace sluice
