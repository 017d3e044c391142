#include "prompt_marks.hpp"

#include <algorithm>
#include <array>
#include <boost/container_hash/hash.hpp>
#include <mutex>
#include <utility>

#include "encodings.hpp"
#include "format.hpp"

namespace sluice {
namespace {

using Step = PromptCacheUse::Step;

// No service caches fewer than 512 tokens.
constexpr std::size_t kFewestBytes = 1024;
constexpr std::size_t kMostStarts = 64;
// Rows that are read in pairs wait for each other, which is not worth it where each has its own conversation.
constexpr unsigned kMostUnlikeNeighbours = 8;
// One may have been a passing fault.
constexpr unsigned kControlsToGiveUp = 2;
// A read saves more than three writes cost. A service in several regions misses its cache once in each.
constexpr int kWritesInRead = 3;
constexpr int kMostWastedWrites = 16;
// A server that has lost its cache bills all requests in flight for a write, and then reads again. Only a mark shows
// that, so one is tried after this many requests, and then ever more rarely.
constexpr std::size_t kFirstPause = 8;
// Beyond this share of repeats, writing whole prompts saves more than it costs.
constexpr double kRepeatsWorthWrites = 0.22;

constexpr auto kMarkWords = std::to_array<std::string_view>(
    {"cache_control", "cachePoint", "prompt_cache_breakpoint", "prompt_cache_options", "prompt caching"});

std::uint64_t followed_by(std::uint64_t hash, std::string_view text) {
  std::size_t both = hash;
  boost::hash_combine(both, std::hash<std::string_view>()(text));
  return both;
}

// Tokens end at a line's end and before a blank anyway, so the model reads the same ones as in the whole text.
std::size_t break_in(std::string_view lead) {
  constexpr std::size_t kReach = 200;
  const std::size_t from = lead.size() - std::min(lead.size(), kReach);
  if (const std::size_t line = lead.substr(from).rfind('\n'); line != std::string_view::npos) {
    return from + line + 1;
  }
  const std::size_t blank = lead.substr(from).rfind(' ');
  return blank != std::string_view::npos ? from + blank : lead.size();
}

void remember(std::map<std::uint64_t, TimePoint>& starts, std::uint64_t start, TimePoint now) {
  starts[start] = now;
  if (starts.size() > kMostStarts) {
    starts.erase(std::ranges::min_element(starts, {}, [](const auto& entry) { return entry.second; }));
  }
}

void count_repeats(const std::vector<ChatMessage>& asked, PromptCacheNotes& notes) {
  constexpr std::size_t kSlots = 16'384;
  constexpr std::size_t kRecentPrompts = 128;
  std::uint64_t hash = 0;
  for (const ChatMessage& message : asked) {
    hash = followed_by(hash, message.text);
    for (const Attachment& attachment : message.attachments) {
      hash = followed_by(hash, attachment.bytes);
    }
  }
  notes.prompts.resize(kSlots);
  const double is_repeat = std::exchange(notes.prompts[hash % kSlots], hash) == hash ? 1 : 0;
  notes.repeated_share +=
      (is_repeat - notes.repeated_share) / static_cast<double>(std::min(++notes.prompts_seen, kRecentPrompts));
}

}  // namespace

PromptMarks::PromptMarks(const CodecContext& context, const Prompt& prompt, Rules rules)
    : context_(context),
      prompt_(prompt),
      rules_(rules),
      has_constant_start_(prompt.constants().at_start >= kFewestBytes),
      pause_(kFirstPause) {
  const Server known = server();
  wants_next_row_ =
      (known.is_unknown || known.places != Places::kNowhere) && (prompt.has_conversation() || has_constant_start_);
}

PromptMarks::Server PromptMarks::server() const {
  PromptCacheNotes& all = notes();
  const std::scoped_lock lock(all.mutex);
  if (!context_.options.marks_prompts || all.refuses_marks) {
    return {};
  }
  const bool is_wasteful = all.wasted_writes >= kMostWastedWrites;
  return {.places = is_wasteful && unmarked_ < pause_ ? Places::kNowhere
                    : all.bills_writes                ? Places::kAnywhere
                                                      : rules_.at_first,
          .is_unknown = !all.has_reply && rules_.at_first != Places::kAnywhere,
          .is_explicit = rules_.writes_unasked && all.bills_writes && all.repeated_share < kRepeatsWorthWrites,
          .takes_marks = all.takes_marks,
          .is_wasteful = is_wasteful};
}

std::vector<PromptMarks::Cut> PromptMarks::cuts_in(const std::vector<ChatMessage>& messages, std::uint64_t seed,
                                                   Places places) const {
  std::vector<Cut> cuts;
  std::uint64_t before = seed;
  std::size_t bytes = 0;
  for (std::size_t i = 0; places != Places::kNowhere && i < messages.size() && messages[i].attachments.empty(); ++i) {
    const std::string_view text = messages[i].text;
    before = followed_by(before, messages[i].role);
    // Services refuse a part that is blank.
    const auto cut_at = [&](std::size_t offset) {
      if (bytes + offset >= kFewestBytes && !trimmed(text.substr(0, offset)).empty()) {
        cuts.push_back({i, offset, followed_by(before, text.substr(0, offset))});
      }
    };
    if (places == Places::kAnywhere && messages[i].lead < text.size()) {
      if (const std::size_t offset = break_in(text.substr(0, messages[i].lead));
          !trimmed(text.substr(offset)).empty()) {
        cut_at(offset);
      }
    }
    if (i + 1 < messages.size()) {
      if (rules_.can_mark_answers || messages[i].role != "assistant") {
        cut_at(text.size());
      }
      before = followed_by(before, text);
      bytes += text.size();
    }
  }
  return cuts;
}

bool PromptMarks::is_stored(const Cut& cut, TimePoint now) const {
  const auto is_in = [&](const std::map<std::uint64_t, TimePoint>& starts) {
    const auto found = starts.find(cut.hash);
    return found != starts.end() && found->second > now - PromptCacheUse::kLife;
  };
  const std::scoped_lock lock(notes().mutex);
  return is_in(marked_) || is_in(notes().stored);
}

PromptMarks::Choice PromptMarks::mark(std::vector<ChatMessage>& messages, std::string_view head,
                                      const NextRow& next_row) {
  if (std::exchange(is_control_next_, false)) {
    return {.use = {.step = Step::kControl}};
  }
  const Server known = server();
  // A refusal is quicker than an answer, so every row would be tried before the controls have decided.
  if (!known.takes_marks && rows_to_rest_ > 0) {
    --rows_to_rest_;
    return {};
  }
  const std::uint64_t seed = followed_by(0, head);
  const std::vector<Cut> cuts = cuts_in(messages, seed, known.places);
  if (cuts.empty() && known.is_unknown && !cuts_in(messages, seed, Places::kAnywhere).empty()) {
    wants_next_row_ = true;
    return {.use = {seed, Step::kProbe}};
  }
  Choice choice{.is_explicit = known.is_explicit};
  const TimePoint now = cuts.empty() ? TimePoint{} : context_.now();
  const auto put_mark = [&](const Cut& cut) {
    messages[cut.message].marks.push_back(cut.offset);
    remember(marked_, cut.hash, now);
    choice.use.prefix = cut.hash;
  };
  // The longest start that is stored is read, and a longer one is written if the next row will read it.
  const auto stored = std::find_if(cuts.rbegin(), cuts.rend(), [&](const Cut& cut) { return is_stored(cut, now); });
  if (stored != cuts.rend()) {
    put_mark(*stored);
  }
  if (stored != cuts.rbegin()) {
    const std::vector<Cut> next = cuts_in(next_row(), seed, known.places);
    const auto shared = std::find_if(
        cuts.rbegin(), stored, [&](const Cut& cut) { return std::ranges::count(next, cut.hash, &Cut::hash) > 0; });
    if (shared != stored) {
      put_mark(*shared);
    }
    unlike_neighbours_ = shared != stored ? 0 : unlike_neighbours_ + (next.empty() ? 0 : 1);
  }
  const bool may_share = unlike_neighbours_ < kMostUnlikeNeighbours || (has_constant_start_ && choice.use.prefix == 0);
  wants_next_row_ = may_share && !cuts.empty() && choice.use.prefix != cuts.back().hash;
  if (!known.is_wasteful || choice.use.prefix != 0) {
    unmarked_ = 0;
    pause_ = known.is_wasteful ? 2 * pause_ : kFirstPause;
  } else {
    ++unmarked_;
  }
  if (choice.use.prefix != 0 || choice.is_explicit) {
    choice.use.step = known.takes_marks ? Step::kMarked : Step::kTrial;
  }
  return choice;
}

void PromptMarks::on_answered(const PromptCacheUse& use) {
  PromptCacheNotes& all = notes();
  const std::scoped_lock lock(all.mutex);
  if (use.has_marks()) {
    all.takes_marks = true;
    remember(all.stored, use.prefix, context_.now());
  } else if (use.step == Step::kControl && !all.takes_marks) {
    all.refuses_marks |= ++all.passed_controls >= kControlsToGiveUp;
  }
}

void PromptMarks::on_usage(const Usage& usage, bool bills_writes, const std::vector<ChatMessage>& asked) {
  PromptCacheNotes& all = notes();
  const std::scoped_lock lock(all.mutex);
  all.has_reply = true;
  all.bills_writes |= bills_writes;
  if (!marked_.empty()) {
    const int change = usage.cached_input_tokens > 0 ? -kWritesInRead : usage.cache_write_tokens > 0 ? 1 : 0;
    all.wasted_writes = std::clamp(all.wasted_writes + change, -kMostWastedWrites, kMostWastedWrites);
  }
  if (rules_.writes_unasked && all.bills_writes) {
    count_repeats(asked, all);
  }
}

void PromptMarks::add_rules(StatusRules& rules) const {
  for (const std::string_view word :
       context_.options.marks_prompts ? kMarkWords : std::span<const std::string_view>()) {
    for (const unsigned status : {400, 403, 422}) {
      rules.push_back({status, AttemptOutcome::kBadRow, std::string(word)});
    }
  }
}

bool PromptMarks::is_refusal_of_marks(const PromptCacheUse& use, const Reply& rejection) {
  const auto is_named = [&](std::string_view word) { return has_part(rejection.body, word); };
  if (!use.has_marks() || std::ranges::none_of(kMarkWords, is_named)) {
    return false;
  }
  const std::scoped_lock lock(notes().mutex);
  notes().refuses_marks = true;
  return true;
}

bool PromptMarks::tries_without_marks(const PromptCacheUse& use) {
  is_control_next_ = use.step == Step::kTrial;
  if (use.step == Step::kControl) {
    controls_ -= std::min(controls_, 1U);
    rows_to_rest_ = 0;
  } else if (is_control_next_ && ++controls_ >= kControlsToGiveUp) {
    rows_to_rest_ = kFirstPause;
  }
  return is_control_next_;
}

std::string PromptMarks::describe() const {
  const Prompt::Constants constants = prompt_.constants();
  if (context_.options.marks_prompts && constants.behind >= kFewestBytes) {
    return formatted(
        "\nprompt cache: {} bytes of constant text come after {}, so no server can cache them. Put that text first, "
        "such as at the start of system.",
        constants.behind, constants.first_variable);
  }
  if (marked_.empty()) {
    return "";
  }
  const Server known = server();
  return known.is_wasteful || known.places == Places::kNowhere
             ? "\nprompt cache: marks do not work on this server, so they are left out"
             : "\nprompt cache: the start that the rows share is marked";
}

}  // namespace sluice
