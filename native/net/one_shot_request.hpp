#pragma once

#include "transport.hpp"
#include "wire.hpp"

namespace sluice {

// Sends one request over connections of its own, and blocks until it has ended. Not for the I/O thread. Throws
// StreamError for a configuration that cannot work.
wire::PostResultT post_and_wait(Network& network, wire::PostT post);

}  // namespace sluice
