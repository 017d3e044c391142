#pragma once

// The reasoning that a server leaves in an answer's text, between a model's own marks.

#include <functional>
#include <optional>
#include <string_view>

namespace sluice {

// Whether a mark is the user's own text, which the model was asked to write or may be quoting.
struct OwnMarks {
  std::function<bool(std::string_view)> is_asked_for;
  std::function<bool(std::string_view)> may_be_quoted;
};

// What follows the reasoning in free text. Nothing if the reasoning never ends.
std::optional<std::string_view> text_after_reasoning(std::string_view text, const OwnMarks& own);

// The same for a typed answer, which no mark is part of unless `is_answer` holds for all of the text around it.
std::optional<std::string_view> value_after_reasoning(std::string_view text, bool (*is_answer)(std::string_view));

}  // namespace sluice
