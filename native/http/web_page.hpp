#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "encodings.hpp"

namespace sluice {

// Such as a login page. Each start is too long for binary scores to hit by chance.
inline bool is_web_page(std::string_view body) {
  constexpr auto kTags =
      std::to_array<std::string_view>({"<!doctype", "<html", "<head", "<body", "<title", "<script", "<meta", "<?xml"});
  body = without_leading_blanks(without_byte_order_mark(body));
  return body.starts_with('<') && std::ranges::any_of(kTags, [&](std::string_view tag) {
           return is_word(body.substr(0, body.find_first_of("> \t\r\n")), tag);
         });
}

}  // namespace sluice
