#pragma once

#include <atomic>
#include <cstddef>
#include <limits>

namespace sluice {

// What codecs have learned of a server. All streams with the same columns and options share it, so that each task does
// not pay for it again.
struct Adaptations {
  // The server does not take a protocol's usual form of request, but its other one.
  std::atomic<bool> needs_other_form = false;
  std::atomic<std::size_t> most_rows = std::numeric_limits<std::size_t>::max();
};

}  // namespace sluice
