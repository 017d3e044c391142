#include "quota_headers.hpp"

#include <algorithm>
#include <charconv>
#include <string>
#include <string_view>

#include "time_text.hpp"

namespace sluice {
namespace {

// Spreading a day's quota would make a short job take hours.
constexpr double kLongestResetSeconds = 130;

// Takes a number off the front.
std::optional<double> take_number(std::string_view& text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  text.remove_prefix(end - text.begin());
  return error == std::errc{} && value >= 0 && value < 1e18 ? std::optional(value) : std::nullopt;
}

std::optional<double> number_in(std::string_view text) { return take_number(text); }

// Seconds from now, seconds or milliseconds since 1970, a time of RFC 3339, or a duration such as 6m0.5s.
std::optional<double> seconds_until(std::string_view text, WallTime now) {
  if (const std::optional<WrittenTime> time = parse_time(text); time && time->offset) {
    const std::chrono::duration<double> since_1970 = time->clock.time_since_epoch() - *time->offset;
    return std::max(0.0, since_1970.count() - to_seconds(now.time_since_epoch()));
  }
  std::optional<double> total;
  while (const std::optional<double> number = take_number(text)) {
    const std::string_view unit = text.substr(0, text.find_first_not_of("hms"));
    text.remove_prefix(unit.size());
    total = total.value_or(0) + (*number * (unit == "h" ? 3600 : unit == "m" ? 60 : unit == "ms" ? 1e-3 : 1));
  }
  if (total && *total > 1e9) {
    total = std::max(0.0, (*total > 1e12 ? *total / 1000 : *total) - to_seconds(now.time_since_epoch()));
  }
  return text.empty() ? total : std::nullopt;
}

// What follows `name=` in a list with commas or semicolons.
std::string_view parameter(std::string_view list, std::string_view name) {
  while (!list.empty()) {
    std::string_view item = list.substr(0, list.find_first_of(",;"));
    list.remove_prefix(std::min(item.size() + 1, list.size()));
    item.remove_prefix(std::min(item.find_first_not_of(' '), item.size()));
    if (item.starts_with(name) && item.substr(name.size()).starts_with('=')) {
      return item.substr(name.size() + 1);
    }
  }
  return {};
}

std::optional<QuotaState> state_of(std::string_view remaining, std::string_view reset, std::string_view limit,
                                   WallTime now) {
  const std::optional<double> left = number_in(remaining);
  const std::optional<double> seconds = seconds_until(reset, now);
  if (!left || !seconds || *seconds > kLongestResetSeconds) {
    return std::nullopt;
  }
  return QuotaState{*left, from_seconds(*seconds), number_in(limit).value_or(0)};
}

}  // namespace

QuotaHeaders read_quota_headers(const Headers& headers, WallTime now) {
  if (headers.lines().find("imit") == std::string::npos && headers.lines().find("IMIT") == std::string::npos) {
    return {};
  }
  const auto text = [&](const std::string& name) { return headers.find(name).value_or(""); };
  const auto from_three = [&](const std::string& prefix, const std::string& suffix) {
    return state_of(text(prefix + "remaining" + suffix), text(prefix + "reset" + suffix),
                    text(prefix + "limit" + suffix), now);
  };
  const std::string_view one = text("ratelimit");
  QuotaHeaders found{.requests = from_three("anthropic-ratelimit-requests-", ""),
                     .tokens = from_three("x-ratelimit-", "-tokens"),
                     .input_tokens = from_three("anthropic-ratelimit-input-tokens-", ""),
                     .output_tokens = from_three("anthropic-ratelimit-output-tokens-", "")};
  for (const auto& state :
       {from_three("x-ratelimit-", "-requests"), from_three("x-ratelimit-", ""), from_three("ratelimit-", ""),
        state_of(parameter(one, "r"), parameter(one, "t"), parameter(text("ratelimit-policy"), "q"), now),
        state_of(parameter(one, "remaining"), parameter(one, "reset"), parameter(one, "limit"), now)}) {
    found.requests = found.requests ? found.requests : state;
  }
  return found;
}

}  // namespace sluice
