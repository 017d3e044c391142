#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <stdexcept>
#include <string_view>

#include "message.hpp"

namespace sluice::testing {

// An input's first bytes.
using Choices = std::span<const std::uint8_t, 4>;

// Nothing catches this, so the fuzzer reports it.
inline void require(bool holds, const char* rule) {
  if (!holds) {
    throw std::logic_error(rule);
  }
}

// The reply in what a server sent before it closed. It must be the same when it comes `step` bytes at a time.
std::optional<Reply> read_reply(std::string_view sent, std::size_t step, bool is_for_head);

// Answers one codec's requests in turn with `replies`, which are HTTP with a form feed between them.
void fuzz_exchanges(Choices choices, std::string_view replies);

}  // namespace sluice::testing
