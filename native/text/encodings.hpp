#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sluice {

bool is_utf8(std::string_view text);
// Nothing if the system does not know the charset, or the bytes are not in it.
std::optional<std::string> to_utf8(std::string_view bytes, const std::string& charset);
bool is_ascii(std::span<const std::byte> bytes);

inline std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  return text.substr(text.starts_with(kMark) ? kMark.size() : 0);
}

inline constexpr std::string_view kBlanks = " \t\r\n";

inline std::string_view without_leading_blanks(std::string_view text) {
  return !text.empty() && text.front() > ' ' ? text
                                             : text.substr(std::min(text.find_first_not_of(kBlanks), text.size()));
}

inline std::string_view trimmed(std::string_view text) {
  text = without_leading_blanks(text);
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

// Whatever the process's locale is.
constexpr char lower_case(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

// Whether `text` is `word` in any letter case.
inline bool is_word(std::string_view text, std::string_view word) {
  return std::ranges::equal(text, word, {}, lower_case, lower_case);
}

// In lower case, since services spell one name as has_more, hasMore or HasMore.
inline std::string letters_of(std::string_view text) {
  std::string letters(text);
  std::ranges::transform(letters, letters.begin(), lower_case);
  std::erase_if(letters, [](char c) { return c < 'a' || c > 'z'; });
  return letters;
}

inline bool has_part(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

// Appends `text` with all but letters, digits and "-._~" as %XX.
void percent_encode(std::string_view text, std::string& out);

// Replaces `bytes`. False if `text` is not base64: padded or not, in lines or not, and in either alphabet.
bool decode_base64(std::string_view text, std::vector<std::byte>& bytes);

}  // namespace sluice
