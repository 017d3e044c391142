#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

namespace sluice {

bool is_utf8(std::string_view text);
bool is_ascii(std::span<const std::byte> bytes);

inline std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  return text.substr(text.starts_with(kMark) ? kMark.size() : 0);
}

// Whether `text` is the lower-case `word` in any letter case.
inline bool is_word(std::string_view text, std::string_view word) {
  return std::ranges::equal(text, word,
                            [](char c, char lower) { return (c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c) == lower; });
}

// Replaces `bytes`. False if `text` is not base64, with or without its padding.
bool decode_base64(std::string_view text, std::vector<std::byte>& bytes);

}  // namespace sluice
