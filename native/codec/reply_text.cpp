#include "reply_text.hpp"

#include <algorithm>
#include <ranges>

#include "encodings.hpp"
#include "failure.hpp"
#include "format.hpp"
#include "scores.hpp"

namespace sluice {
namespace {

std::string_view charset_in(std::string_view type) {
  constexpr std::string_view kName = "charset=";
  for (const auto part : std::views::split(type, ';')) {
    std::string_view value = trimmed({part.begin(), part.end()});
    if (is_word(value.substr(0, kName.size()), kName)) {
      value.remove_prefix(kName.size());
      value.remove_prefix(value.starts_with('"') ? 1 : 0);
      // What follows a slash would be an order to iconv.
      return value.substr(0, value.find_first_of("\"/"));
    }
  }
  return {};
}

// Servers name their default charset whatever they write, and other text is hardly ever valid UTF-8. UTF-16 and
// ISO-2022 can be, but they have control characters.
bool is_utf8_anyway(std::string_view body) {
  const auto is_control = [](unsigned char c) {
    return c < ' ' && kBlanks.find(static_cast<char>(c)) == std::string_view::npos;
  };
  return std::ranges::none_of(body, is_control) && is_utf8(body);
}

}  // namespace

std::string_view utf8_body(const Reply& reply, std::string& converted) {
  const std::string_view charset = charset_in(reply.header("content-type"));
  if (charset.empty() || is_word(charset, "utf-8") || is_utf8_anyway(reply.body)) {
    return reply.body;
  }
  std::optional<std::string> text = to_utf8(reply.body, std::string(charset));
  if (!text) {
    throw StreamError(FailureKind::kReply,
                      formatted("the reply is not in its charset {}, or the executor's iconv lacks that. Have the "
                                "server write UTF-8.",
                                listed({&charset, 1})));
  }
  return converted = std::move(*text);
}

}  // namespace sluice
