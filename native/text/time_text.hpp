#pragma once

#include <chrono>
#include <optional>
#include <string_view>

namespace sluice {

struct WrittenTime {
  // As the clock showed it. Digits beyond a microsecond are dropped.
  std::chrono::local_time<std::chrono::microseconds> clock;
  // From UTC, where the text says.
  std::optional<std::chrono::seconds> offset;
};

// A date of ISO 8601, with a time or without, or one of HTTP, which some servers write in JSON too.
std::optional<WrittenTime> parse_time(std::string_view text);

}  // namespace sluice
