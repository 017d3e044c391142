#include "status.hpp"

#include <algorithm>
#include <charconv>
#include <ctime>
#include <iomanip>
#include <locale>
#include <optional>
#include <sstream>

namespace sluice {
namespace {

constexpr double kLongestWaitSeconds = 365.0 * 24 * 3600;

// In seconds since 1970. HTTP has one current form and two obsolete ones.
std::optional<double> parse_date(std::string_view text) {
  for (const char* form : {"%a, %d %b %Y %H:%M:%S", "%A, %d-%b-%y %H:%M:%S", "%a %b %e %H:%M:%S %Y"}) {
    std::istringstream in{std::string(text)};
    in.imbue(std::locale::classic());
    std::tm fields{};
    if (in >> std::get_time(&fields, form)) {
      return static_cast<double>(timegm(&fields));
    }
  }
  return std::nullopt;
}

Signal signal_of_status(unsigned status) {
  switch (status) {
    case 401:
    case 403:
    case 407:
      return Signal::kUnauthorized;
    case 404:
      return Signal::kNotFound;
    case 405:
    case 501:
    case 505:
      return Signal::kFinal;
    case 408:
      return Signal::kUnavailable;
    case 413:
      return Signal::kTooLarge;
    case 429:
      return Signal::kThrottled;
    case 500:
      return Signal::kRejection;
    default:
      return status > 500 ? Signal::kUnavailable : status >= 400 ? Signal::kRejection : Signal::kFinal;
  }
}

}  // namespace

Signal signal_of(const Exchange& ended) {
  if (!ended.failure) {
    return ended.reply.ok() ? Signal::kSuccess : signal_of_status(ended.reply.status);
  }
  if (ended.failure_is_final) {
    return Signal::kFinal;
  }
  return ended.failure->kind == FailureKind::kTimeout && ended.connected ? Signal::kTimeout : Signal::kUnavailable;
}

Duration retry_after(const Reply& reply, WallTime now) {
  const std::string_view text = reply.header("retry-after");
  if (text.empty()) {
    return {};
  }
  double seconds = 0;
  if (const std::optional<double> date = parse_date(text)) {
    seconds = *date - parse_date(reply.header("date")).value_or(to_seconds(now.time_since_epoch()));
  } else {
    std::from_chars(text.data(), text.data() + text.size(), seconds);
  }
  return seconds > 0 ? from_seconds(std::min(seconds, kLongestWaitSeconds)) : Duration{};
}

}  // namespace sluice
