#pragma once

#include <string>

#include "exchange.hpp"
#include "path.hpp"

namespace sluice {

// Replaces `head` with the request line and the headers, reusing its storage. Notes which credentials those hold.
void write_head(Exchange& exchange, const Path& path, std::string& head);

}  // namespace sluice
