#include "quota_headers.hpp"

#include <algorithm>
#include <charconv>
#include <string_view>

#include "encodings.hpp"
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

std::optional<QuotaState> state_named(const Headers& headers, const QuotaNames& names, WallTime now) {
  std::string_view remaining;
  std::string_view reset;
  std::string_view limit;
  headers.for_each([&](Header header) {
    const std::size_t around = names.prefix.size() + names.suffix.size();
    if (header.name.size() > around && is_word(header.name.substr(0, names.prefix.size()), names.prefix) &&
        is_word(header.name.substr(header.name.size() - names.suffix.size()), names.suffix)) {
      const std::string_view word = header.name.substr(names.prefix.size(), header.name.size() - around);
      for (auto [own, value] : {std::pair("remaining", &remaining), {"reset", &reset}, {"limit", &limit}}) {
        *value = value->empty() && is_word(word, own) ? header.value : *value;
      }
    }
  });
  return state_of(remaining, reset, limit, now);
}

}  // namespace

bool may_state_quota(const Headers& headers) {
  return has_part(headers.lines(), "imit") || has_part(headers.lines(), "IMIT");
}

QuotaHeaders read_quota_headers(const Headers& headers, std::span<const QuotaNames> names, WallTime now) {
  QuotaHeaders found;
  const auto read = [&](const QuotaNames& each) {
    found.*each.quota = found.*each.quota ? found.*each.quota : state_named(headers, each, now);
  };
  std::ranges::for_each(names, read);
  read({&QuotaHeaders::requests, "x-ratelimit-", ""});
  read({&QuotaHeaders::requests, "ratelimit-", ""});
  const std::string_view one = headers.find("ratelimit").value_or("");
  const std::string_view policy = headers.find("ratelimit-policy").value_or("");
  for (const auto& state :
       {state_of(parameter(one, "r"), parameter(one, "t"), parameter(policy, "q"), now),
        state_of(parameter(one, "remaining"), parameter(one, "reset"), parameter(one, "limit"), now)}) {
    found.requests = found.requests ? found.requests : state;
  }
  return found;
}

}  // namespace sluice
