#include "outcome.hpp"

#include <strings.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <ctime>
#include <iomanip>
#include <locale>
#include <optional>
#include <sstream>

#include "number_text.hpp"

namespace sluice {
namespace {

constexpr double kLongestWaitSeconds = 365.0 * 24 * 3600;
// OpenAI's insufficient_quota is an empty account, and Alibaba's is the limit for a minute.
constexpr Duration kLongestQuotaWindow = std::chrono::minutes(2);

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

bool starts_with_word(std::string_view text, std::string_view lower) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): both hold lower.size() bytes
  return text.size() >= lower.size() && strncasecmp(text.data(), lower.data(), lower.size()) == 0;
}

// Such as a login page, or one that says to come back later. Flask calls any bytes text/html.
bool is_web_page(const Reply& reply) {
  const std::string_view body = reply.body;
  const std::string_view start = body.substr(std::min(body.find_first_not_of(" \t\r\n"), body.size()));
  return (starts_with_word(start, "<!doctype html") || starts_with_word(start, "<html")) &&
         reply.header("content-type").starts_with("text/html");
}

AttemptOutcome outcome_of_reply(const Reply& reply, const StatusRules& rules, bool has_just_served) {
  const unsigned status = reply.status;
  for (const StatusRule& rule : rules) {
    if (rule.status == status && reply.body.find(rule.marker) != std::string::npos) {
      return rule.outcome;
    }
  }
  const AttemptOutcome outcome = meaning_in_http(status);
  if (outcome == AttemptOutcome::kSuccess) {
    return is_web_page(reply) ? AttemptOutcome::kWrongAddress : outcome;
  }
  const bool says_final =
      reply.header("x-should-retry") == "false" ||
      (status == 429 && !has_just_served && reply.body.find("\"insufficient_quota\"") != std::string::npos);
  return says_final && (status == 429 || status >= 500) ? AttemptOutcome::kFinal : outcome;
}

std::optional<Duration> clock_skew(const Attempt& failed) {
  // AWS allows five minutes.
  constexpr double kMostSkewSeconds = 270;
  if (!failed.signed_at || meaning_in_http(failed.reply.status) != AttemptOutcome::kUnauthorized) {
    return std::nullopt;
  }
  const double ours = to_seconds(failed.signed_at->time_since_epoch());
  const double skew = parse_date(failed.reply.header("date")).value_or(ours) - ours;
  const double limit = 100 * kLongestWaitSeconds;
  return std::abs(skew) > kMostSkewSeconds ? std::optional(from_seconds(std::clamp(skew, -limit, limit)))
                                           : std::nullopt;
}

AttemptOutcome outcome_of_failure(const Attempt& ended) {
  using enum AttemptOutcome;
  if (ended.was_stale || ended.was_dropped) {
    return ended.was_stale ? kStaleConnection : kDropped;
  }
  if (ended.failure_is_final) {
    return ended.failure->kind == FailureKind::kReply ? kBadRow : kFinal;
  }
  return !ended.connected ? kUnreachable : ended.failure->kind == FailureKind::kTimeout ? kTimeout : kUnavailable;
}

}  // namespace

AttemptOutcome meaning_in_http(unsigned status) {
  using enum AttemptOutcome;
  switch (status) {
    case 401:
    case 403:
    case 407:
      return kUnauthorized;
    case 402:
      return kFinal;
    case 404:
    case 405:
    case 501:
    case 505:
      return kWrongAddress;
    case 408:
    case 409:
    case 421:
    case 425:
    case 499:
      return kUnavailable;
    case 413:
      return kTooLarge;
    case 429:
    case 529:
      return kThrottled;
    default:
      return status > 500 ? kUnavailable : status >= 400 ? kRejection : status / 100 == 2 ? kSuccess : kWrongAddress;
  }
}

event::AttemptEnded end_of(const Attempt& ended, const Caller& caller, TimePoint last_success) {
  if (ended.failure) {
    const bool has_timed_out = ended.failure->kind == FailureKind::kTimeout && ended.ended_at >= ended.times_out_at;
    return {.outcome = outcome_of_failure(ended),
            .was_cut_short = has_timed_out && ended.times_out_at - ended.sent_at < caller.timeouts().request_timeout};
  }
  const unsigned status = ended.reply.status;
  const bool has_just_served = last_success > ended.ended_at - kLongestQuotaWindow;
  // An endpoint that does not exist is not a row without a value, whatever nullOn says.
  if (status == 404 && ended.came_as.starts_with("400")) {
    return {.outcome = AttemptOutcome::kWrongAddress, .status = status};
  }
  return {.outcome = ended.redirect.empty() ? outcome_of_reply(ended.reply, caller.status_rules, has_just_served)
                                            : AttemptOutcome::kRedirect,
          .status = status,
          .can_renew = ended.credentials != nullptr && ended.credentials->is_renewable()};
}

Cause cause_of(const Attempt& failed, unsigned status) {
  if (failed.failure) {
    return {*failed.failure, {}, *failed.address, failed.connected};
  }
  const Reply& reply = failed.reply;
  const std::string answer = failed.came_as.empty() ? std::to_string(reply.status) : failed.came_as;
  Failure failure{FailureKind::kStatus, "answered " + answer, status};
  if (!answer.starts_with(std::to_string(status))) {
    failure.message += (answer.starts_with('2') ? " with the error " : ", which stands for ") + std::to_string(status);
  } else if (reply.ok() && is_web_page(reply)) {
    failure = {FailureKind::kReply, failure.message + " with a web page. Check the URL and the credentials", status};
  }
  const std::string_view location = status / 100 == 3 ? reply.header("location") : "";
  // A redirect's query may hold a signature.
  return {
      .failure = failure,
      .server_text = location.empty() ? reply.body : "moved to " + std::string(location.substr(0, location.find('?'))),
      .address = *failed.address,
      .clock_skew = clock_skew(failed)};
}

std::string redirect_of(const Reply& reply, std::string_view origin) {
  std::string_view target = reply.status == 307 || reply.status == 308 ? reply.header("location") : "";
  target.remove_prefix(starts_with_word(target, origin) ? origin.size() : 0);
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
  } else if (const std::optional<double> date = parse_date(text)) {
    seconds = *date - parse_date(reply.header("date")).value_or(to_seconds(now.time_since_epoch()));
  } else {
    std::from_chars(text.data(), text.data() + text.size(), seconds);
  }
  return seconds > 0 ? from_seconds(std::min(seconds, kLongestWaitSeconds)) : Duration{};
}

}  // namespace sluice
