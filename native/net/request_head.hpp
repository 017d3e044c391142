#pragma once

#include <string>

#include "exchange.hpp"

namespace sluice {

// Replaces `head` with the request line and the headers, reusing its storage.
void write_head(const Exchange& exchange, std::string& head);

}  // namespace sluice
