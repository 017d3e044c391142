#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

namespace sluice {

bool is_utf8(std::string_view text);

// Replaces `bytes`. False if `text` is not base64, with or without its padding.
bool decode_base64(std::string_view text, std::vector<std::byte>& bytes);

}  // namespace sluice
