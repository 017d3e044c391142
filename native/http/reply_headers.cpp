#include "reply_headers.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "encodings.hpp"
#include "number_text.hpp"
#include "time_text.hpp"

namespace sluice {
namespace {

constexpr double kLongestWaitSeconds = 365.0 * 24 * 3600;

std::optional<double> seconds_since_1970(std::string_view date) {
  const std::optional<WrittenTime> time = parse_time(date);
  if (!time) {
    return std::nullopt;
  }
  const auto since = time->clock.time_since_epoch() - time->offset.value_or(std::chrono::seconds(0));
  return std::chrono::duration<double>(since).count();
}

}  // namespace

std::string redirect_of(const Reply& reply, std::string_view origin) {
  std::string_view target = reply.status == 307 || reply.status == 308 ? reply.header("location") : "";
  target.remove_prefix(is_word(target.substr(0, origin.size()), origin) ? origin.size() : 0);
  const bool is_path = target.starts_with('/') && !target.starts_with("//") &&
                       std::ranges::all_of(target, [](char c) { return c > ' ' && c < 0x7F; });
  return is_path ? std::string(target.substr(0, target.find('#'))) : "";
}

Duration retry_after(const Reply& reply, WallTime now) {
  const std::string_view text = reply.header("retry-after");
  double seconds = 0;
  if (const std::optional<double> millis = parse_as<double>(reply.header("retry-after-ms"))) {
    seconds = *millis / 1000;
  } else if (text.empty()) {
    return {};
  } else if (const std::optional<double> date = seconds_since_1970(text)) {
    seconds = *date - seconds_since_1970(reply.header("date")).value_or(to_seconds(now.time_since_epoch()));
  } else {
    std::from_chars(text.data(), text.data() + text.size(), seconds);
  }
  return seconds > 0 ? from_seconds(std::min(seconds, kLongestWaitSeconds)) : Duration{};
}

std::optional<Duration> clock_skew(const Reply& reply, WallTime signed_at) {
  // A signature is valid for five minutes.
  constexpr double kMostSkewSeconds = 270;
  const double ours = to_seconds(signed_at.time_since_epoch());
  const double skew = seconds_since_1970(reply.header("date")).value_or(ours) - ours;
  return std::abs(skew) > kMostSkewSeconds ? std::optional(from_seconds(skew)) : std::nullopt;
}

}  // namespace sluice
