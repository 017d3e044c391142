#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "message.hpp"
#include "text_writer.hpp"
#include "wire.hpp"

namespace sluice {

// Some servers do not decode a body whose type has a charset.
inline constexpr Header kJsonContentType{"Content-Type", "application/json"};

// The members of the option `params`, each followed by a comma, to begin an object with. Throws if they are no JSON
// object's, or if one is among the keys that the request has `taken` for itself.
//
// `own` are more members in that form. An object that both have gets the members of both, at any depth.
std::string params_members(const wire::ProtocolConfigT& options, std::initializer_list<std::string_view> taken = {},
                           std::string_view own = {});

// From members that are each followed by a comma.
std::string object_of(std::string_view members);

// The text before the rows for the option `envelope`, with `params` merged in at each level.
struct Envelope {
  std::string opening;
  // The members that belong in the very object that the envelope holds, as a JSON object. Empty if there are none.
  std::string inner_params;
};
Envelope envelope_of(const wire::ProtocolConfigT& options);

// What a missing number is written as: the option missingValue, in quotes unless it is JSON already, or else `usual`.
std::string json_missing(const wire::ProtocolConfigT& options, std::string_view usual);

// Makes what was written the body of a POST.
inline void post_json(TextWriter& body, Request& request) {
  request.method = "POST";
  request.headers.add(kJsonContentType);
  body.take(request.text);
}

}  // namespace sluice
