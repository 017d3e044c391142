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
  // How many of a chat request's ways to give the schema, and the cap, have been given up.
  std::atomic<unsigned> schema_form = 0;
  std::atomic<unsigned> cap_form = 0;
  // The schema's form has had an answer, so a later refusal is about its row.
  std::atomic<bool> has_answered = false;
  std::atomic<std::size_t> most_rows = std::numeric_limits<std::size_t>::max();
};

}  // namespace sluice
