#pragma once

#include <algorithm>
#include <chrono>

namespace sluice {

using Duration = std::chrono::nanoseconds;
using TimePoint = std::chrono::time_point<std::chrono::steady_clock, Duration>;
using WallTime = std::chrono::system_clock::time_point;

constexpr TimePoint kNever = TimePoint::max();
constexpr TimePoint kLongAgo = TimePoint::min();

// The options of these names.
struct Timeouts {
  Duration request_timeout{};
  Duration retry_deadline{};
  Duration startup_timeout{};
};

constexpr double to_seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

// A tiny rate gives a wait that would overflow, which x86 turns into the past and Arm into the future.
constexpr Duration from_seconds(double seconds) {
  constexpr double kDecades = 1e9;
  return std::chrono::duration_cast<Duration>(std::chrono::duration<double>(std::clamp(seconds, -kDecades, kDecades)));
}

}  // namespace sluice
