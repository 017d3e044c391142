#pragma once

#include <string>
#include <string_view>

#include "message.hpp"

namespace sluice {

// A reply's body in UTF-8, whatever charset it declares. It points into the reply, or else into `converted`. Throws
// StreamError for a charset that cannot be read.
std::string_view utf8_body(const Reply& reply, std::string& converted);

}  // namespace sluice
