#pragma once

#include <string>

#include "connect_plan.hpp"
#include "exchange.hpp"

namespace sluice {

// Replaces `head` with the request line and the headers, reusing its storage. Notes which credentials those hold.
void write_head(Exchange& exchange, const ConnectPlan& plan, std::string& head);

}  // namespace sluice
