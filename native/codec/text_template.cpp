#include "text_template.hpp"

#include <utility>

#include "failure.hpp"
#include "format.hpp"

namespace sluice {

TextTemplate::TextTemplate(std::string_view text, std::span<const Field> inputs) {
  while (!text.empty()) {
    const std::size_t close = text.front() == '{' && !text.starts_with("{{") ? text.find('}') : std::string_view::npos;
    if (close == std::string_view::npos) {
      end_ += text.front();
      text.remove_prefix(text.starts_with("{{") || text.starts_with("}}") ? 2 : 1);
      continue;
    }
    const std::string_view name = text.substr(1, close - 1);
    const std::size_t column = find_field(inputs, name);
    if (column == inputs.size()) {
      throw StreamError(FailureKind::kConfiguration,
                        formatted("no feature fills {{{}}}. Score a DataFrame with that column as a feature.", name));
    }
    placeholders_.push_back({std::exchange(end_, {}), std::string(name), column});
    text.remove_prefix(close + 1);
  }
}

}  // namespace sluice
