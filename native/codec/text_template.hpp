#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "field.hpp"

namespace sluice {

// A text with `{column}` in it, and `{{` or `}}` for a brace. It is filled once, so a value's braces are just braces.
class TextTemplate {
 public:
  struct Placeholder {
    std::string before;
    std::string name;
    std::size_t column = 0;
  };

  // Throws StreamError for a name that is no feature's.
  TextTemplate(std::string_view text, std::span<const Field> inputs);

  [[nodiscard]] const std::vector<Placeholder>& placeholders() const { return placeholders_; }

  // What comes before the first placeholder, which is all of it if there is none.
  [[nodiscard]] const std::string& lead() const { return placeholders_.empty() ? end_ : placeholders_.front().before; }
  [[nodiscard]] const std::string& end() const { return end_; }

  // Replaces `text`. `append` adds a column's value to it.
  template <typename Append>
  void fill(std::string& text, const Append& append) const {
    text.clear();
    for (const Placeholder& placeholder : placeholders_) {
      append(placeholder.column, text.append(placeholder.before));
    }
    text += end_;
  }

  // `value` gives a column's text.
  template <typename Value>
  [[nodiscard]] std::string filled(const Value& value) const {
    std::string text;
    fill(text, [&](std::size_t column, std::string& out) { out.append(value(column)); });
    return text;
  }

 private:
  std::vector<Placeholder> placeholders_;
  std::string end_;
};

}  // namespace sluice
