#include "stall_watch.hpp"

#include <utility>

#include "format.hpp"

namespace sluice {
namespace {

using namespace std::chrono_literals;

constexpr Duration kStall = 10s;
// A call that has failed may be with its task for a moment.
constexpr Duration kLongestGap = 1s;
// For a slow model or a low limit, waiting this long is normal.
constexpr Duration kBetweenWaitingReports = 10min;

}  // namespace

void StallWatch::on_failure(const std::string& message, TimePoint now) {
  failure_ = message;
  failed_at_ = now;
}

std::optional<std::string> StallWatch::check(std::size_t calls, std::size_t in_flight, TimePoint last_success,
                                             TimePoint now) {
  if (calls == 0 && failed_at_ < now - kLongestGap) {
    since_ = kNever;
    return std::nullopt;
  }
  if (since_ == kNever || last_success > since_) {
    since_ = now;
    is_reported_ = false;
  }
  const bool has_failed = failed_at_ > last_success && failed_at_ >= since_ - kLongestGap;
  if (now - since_ < kStall || (!has_failed && waiting_reported_at_ > now - kBetweenWaitingReports) ||
      std::exchange(is_reported_, true)) {
    return std::nullopt;
  }
  const std::string start = formatted("has scored nothing for {:.0f} s. ", to_seconds(now - since_));
  if (has_failed) {
    return start + formatted("The last attempt failed: it {}. Sluice keeps trying.", failure_);
  }
  waiting_reported_at_ = now;
  if (in_flight > 0) {
    return start + formatted("It has yet to answer {} request{}. Sluice waits until requestTimeout.", in_flight,
                             in_flight == 1 ? "" : "s");
  }
  return start + "Its requests wait for a limit that is set, a quota that it has stated, or the lookup of its name.";
}

}  // namespace sluice
