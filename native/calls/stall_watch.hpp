#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "clock.hpp"

namespace sluice {

// Notices that a model has had calls for ten seconds and served none.
class StallWatch {
 public:
  // The message completes a sentence that begins with the URL.
  void on_failure(const std::string& message, TimePoint now);

  // Call it several times a second. Once for each stall, it completes a sentence that begins with the URL.
  std::optional<std::string> check(std::size_t calls, std::size_t in_flight, TimePoint last_success, TimePoint now);

 private:
  std::string failure_;
  TimePoint failed_at_ = kLongAgo;
  TimePoint since_ = kNever;
  bool is_reported_ = false;
  TimePoint waiting_reported_at_ = kLongAgo;
};

}  // namespace sluice
