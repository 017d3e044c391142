#pragma once

#include <cstddef>

#include "message.hpp"

namespace sluice {

// Inflates the body of a reply whose Content-Encoding says so. Throws StreamError for another coding, for broken data,
// and as soon as more than `most_bytes` come out.
void decode_content(Reply& reply, std::size_t most_bytes);

// Has the request's body, if it has one, sent as gzip.
void compress(Request& request);

}  // namespace sluice
