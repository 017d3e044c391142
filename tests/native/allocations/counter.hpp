#pragma once

#include <cstddef>

namespace sluice::testing {

// How often this thread has called operator new. This program replaces that.
std::size_t allocations();

}  // namespace sluice::testing
