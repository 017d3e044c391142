#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "message.hpp"

// Replies that are about the connection rather than the request. Each message completes a sentence that begins with the
// URL.
namespace sluice {

constexpr std::string_view kExpectsTls = "expects TLS on that port. Write https:// in the URL";

// The mistake that a 400 page points to, which would otherwise be taken for a rejection of the rows.
std::optional<std::string_view> diagnose_400(const Reply& bad_request, bool is_secure);

// Why a proxy opened no tunnel.
std::string tunnel_refusal(unsigned status);

}  // namespace sluice
