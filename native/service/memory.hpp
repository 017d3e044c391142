#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>

namespace sluice {

// The process's memory for rows and replies.
struct Memory {
  std::atomic<std::size_t> limit = 0;
  std::atomic<std::size_t> held = 0;
  std::atomic<std::size_t> streams = 0;

  // Freed buffers may fill what is not held, and an eighth more.
  [[nodiscard]] std::size_t room_for_spares() const {
    const std::size_t most = limit;
    return most + (most / 8) - std::min<std::size_t>(held, most);
  }
};

}  // namespace sluice
