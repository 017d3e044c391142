#include "confidence.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <utility>

#include "encodings.hpp"
#include "number_text.hpp"

namespace sluice {
namespace {

// By their places in the list.
using LabelSet = std::set<std::size_t>;

[[noreturn]] void refuse_tokens() {
  throw StreamError(FailureKind::kReply,
                    "its log probabilities do not show how sure the label is. Take labels that begin with different "
                    "ASCII letters.");
}

// A token may be part of a character, which only its bytes show.
std::string token_text(const json::Value& token) {
  std::string bytes;
  for (const json::Value& byte : token["bytes"]) {
    bytes += static_cast<char>(parse_as<std::uint8_t>(byte.text()).value_or(0));
  }
  return bytes.empty() ? std::string(token["token"].text()) : bytes;
}

// JSON has no -Infinity, so some servers write null for a token that cannot come.
double token_probability(const json::Value& token) {
  const std::optional<double> logarithm = parse_as<double>(token["logprob"].text());
  return logarithm && !std::isnan(*logarithm) ? std::exp(std::min(*logarithm, 0.0)) : 0;
}

// The allowed labels, in the form that one answer has.
struct Spellings {
  [[nodiscard]] bool is_same(std::string_view a, std::string_view b) const {
    return ignores_case ? is_word(a, b) : a == b;
  }

  [[nodiscard]] bool is_before_label(std::string_view written) const {
    return written.empty() || (are_quoted && written == "\"");
  }

  [[nodiscard]] bool spells(std::string_view written, std::size_t label) const {
    const std::string& whole = all[label];
    if (!is_same(written.substr(0, whole.size()), whole)) {
      return false;
    }
    // Without a closing quote, a label ends with its object, its fence, or the model's token for the end.
    const std::string_view next = without_leading_blanks(written.substr(whole.size())).substr(0, 1);
    return are_quoted || has_part("},`<", next);
  }

  // The labels that this much of a value may still become.
  [[nodiscard]] LabelSet possible_after(std::string_view written) const {
    LabelSet possible;
    for (std::size_t label = 0; label < all.size(); ++label) {
      if (is_same(std::string_view(all[label]).substr(0, written.size()), written) || spells(written, label)) {
        possible.insert(label);
      }
    }
    return possible;
  }

  std::span<const std::string> all;
  bool are_quoted = false;
  bool ignores_case = false;
};

// The place of one token in an answer.
struct TokenPlace {
  // How much of the value there is with this token here. Nothing if it leads elsewhere.
  [[nodiscard]] std::optional<std::string> value_with(std::string_view token) const {
    const std::size_t shared = std::min(token.size(), still_to_come.size());
    if (token.substr(0, shared) != still_to_come.substr(0, shared)) {
      return std::nullopt;
    }
    const std::string value = std::string(value_so_far).append(token.substr(shared));
    return std::string(without_leading_blanks(value));
  }

  // What lies between here and the value, or else between the value's start and here.
  std::string_view still_to_come;
  std::string_view value_so_far;
};

// The probabilities at one place. Tokens that lead to no label are in none of them: llama.cpp reports what the model
// would write without the schema.
struct TokenOdds {
  // The label is then certain.
  double own = 0;
  // The text is then the answer's, and later tokens decide.
  double onward = 0;
  double rival = 0;
};

// `rivals` are the labels that the chosen token has ruled out.
TokenOdds odds_at(const json::Value& chosen, const TokenPlace& place, const Spellings& labels, std::size_t own,
                  LabelSet rivals) {
  const std::string chosen_text = token_text(chosen);
  const std::string path = place.value_with(chosen_text).value_or("");
  TokenOdds odds;
  double unlisted = 1;
  const auto add = [&](const std::string& text, double probability) {
    unlisted -= probability;
    const std::optional<std::string> value = place.value_with(text);
    if (!value) {
      return;
    }
    const LabelSet possible = labels.possible_after(*value);
    if (possible == LabelSet{own}) {
      odds.own += probability;
    } else if (labels.is_before_label(*value)) {
      odds.onward += labels.is_before_label(path) ? probability : 0;
    } else if (labels.is_same(*value, path)) {
      odds.onward += probability;
    } else if (!possible.empty()) {
      // Even one that might still become the label: the model spells that otherwise, as its answer shows.
      odds.rival += probability;
      std::erase_if(rivals, [&](std::size_t label) { return possible.contains(label); });
    }
  };
  double least = 1;
  bool is_listed = false;
  for (const json::Value& other : chosen["top_logprobs"]) {
    const std::string text = token_text(other);
    add(text, token_probability(other));
    least = std::min(least, token_probability(other));
    is_listed |= text == chosen_text;
  }
  if (!is_listed) {
    // llama.cpp joins the tokens of one character, and gives the figures of only the last.
    if (token_probability(chosen) > least && !labels.is_before_label(path)) {
      refuse_tokens();
    }
    add(chosen_text, token_probability(chosen));
  }
  // A label that is not listed is not impossible, so it gets the most that it can have had.
  odds.rival += std::min(static_cast<double>(rivals.size()) * least, std::max(unlisted, 0.0));
  return odds;
}

// The longest, since one label may begin with another.
std::size_t label_spelled_by(std::string_view value, const Spellings& labels) {
  std::optional<std::size_t> found;
  for (std::size_t label = 0; label < labels.all.size(); ++label) {
    if (labels.spells(value, label) && (!found || labels.all[label].size() > labels.all[*found].size())) {
      found = label;
    }
  }
  if (!found) {
    refuse_tokens();
  }
  return *found;
}

}  // namespace

Confidence::Confidence(const AnswerFormat& format) : bare_(format.choices()) {
  if (bare_.empty()) {
    throw StreamError(FailureKind::kConfiguration,
                      "a confidence is that of one label. Set labels with outputType=string, or outputType=boolean.");
  }
  std::set<std::string> folded;
  for (std::string label : bare_) {
    quoted_.push_back(json_quoted(label));
    std::ranges::transform(label, label.begin(), lower_case);
    ignores_case_ &= folded.insert(std::move(label)).second;
  }
}

bool Confidence::has_alternatives(const json::Value& tokens) {
  std::size_t listed = 0;
  for (const json::Value& token : tokens) {
    listed += token["top_logprobs"].size();
  }
  return listed > 0;
}

double Confidence::of(std::string_view answer, const json::Value& tokens) const {
  std::string joined;
  for (const json::Value& token : tokens) {
    joined += token_text(token);
  }
  const std::string_view text = joined;
  answer = trimmed(answer);
  // The tokens may begin with the model's reasoning, which may have a draft of the answer.
  const std::size_t answer_at = text.rfind(answer);
  const std::optional<std::size_t> value_at = AnswerFormat::place_of_value(answer);
  if (answer_at == std::string_view::npos || !value_at) {
    refuse_tokens();
  }
  const std::string_view value = without_leading_blanks(answer.substr(*value_at));
  const bool is_quoted = value.starts_with('"');
  const Spellings labels{is_quoted ? quoted_ : bare_, is_quoted, ignores_case_};
  const std::size_t own = label_spelled_by(value, labels);
  const std::size_t start = answer_at + *value_at;

  LabelSet possible = labels.possible_after("");
  double certain = 0;
  double undecided = 1;
  std::size_t end = 0;
  for (const json::Value& token : tokens) {
    const std::size_t begin = std::exchange(end, end + token_text(token).size());
    // In place of the token just before the value, another may reach into it.
    if (end < start) {
      continue;
    }
    const std::string_view between =
        text.substr(std::min(begin, start), std::max(begin, start) - std::min(begin, start));
    const TokenPlace place = begin < start ? TokenPlace{.still_to_come = between} : TokenPlace{.value_so_far = between};
    LabelSet rivals =
        std::exchange(possible, labels.possible_after(without_leading_blanks(text.substr(start, end - start))));
    std::erase_if(rivals, [&](std::size_t label) { return possible.contains(label); });
    const TokenOdds odds = odds_at(token, place, labels, own, std::move(rivals));
    const double all = odds.own + odds.onward + odds.rival;
    if (all > 0) {
      certain += undecided * odds.own / all;
      undecided *= odds.onward / all;
    }
    if (possible == LabelSet{own} && all > 0) {
      return std::min(certain, 1.0);
    }
    if (possible.size() <= 1) {
      break;
    }
  }
  refuse_tokens();
}

}  // namespace sluice
