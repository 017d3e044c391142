#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "headers.hpp"
#include "wire.hpp"

namespace sluice {

// KServe does not decode a body whose type has a charset.
inline constexpr Header kJsonContentType{"Content-Type", "application/json"};

// The members of the option `params`, each followed by a comma, to begin an object with. Throws if they are no JSON
// object's, or if one is among the keys that the request has `taken` for itself.
std::string params_members(const wire::ProtocolConfigT& options, std::initializer_list<std::string_view> taken = {});

// What a missing number is written as: the option missingValue, in quotes unless it is JSON already, or else `usual`.
std::string json_missing(const wire::ProtocolConfigT& options, std::string_view usual);

}  // namespace sluice
