#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <utility>

#include "clock.hpp"
#include "format.hpp"

namespace sluice {

// Notices a query whose tasks are too small to keep a model busy. Each waits out a round trip on a core of its own, so
// no tuning can help it.
class SmallTaskWatch {
 public:
  // `room` is the task's share of the concurrency. Once for each query, it completes a sentence that begins with the
  // URL.
  std::optional<std::string> on_task_end(std::size_t requests, std::size_t room, Duration time) {
    const bool is_small = requests > 0 && requests <= room && time >= kNoticeable;
    tasks_ = is_small ? tasks_ + 1 : 0;
    if (tasks_ != kTasks || std::exchange(is_reported_, true)) {
      return std::nullopt;
    }
    return formatted(
        "may have room for more than the tasks give it: a task sends only {} request{}, and then waits {:.1f} s. Use "
        "fewer and larger partitions, for example with coalesce(n) where n is the number of cores.",
        requests, requests == 1 ? "" : "s", to_seconds(time));
  }

 private:
  // By then some seconds have gone that way.
  static constexpr Duration kNoticeable = std::chrono::milliseconds(250);
  static constexpr std::size_t kTasks = 16;

  std::size_t tasks_ = 0;
  bool is_reported_ = false;
};

}  // namespace sluice
