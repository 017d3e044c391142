#include "outcome.hpp"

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

AttemptOutcome meaning_in_http(unsigned status) {
  switch (status) {
    case 401:
    case 403:
    case 407:
      return AttemptOutcome::kUnauthorized;
    case 404:
      return AttemptOutcome::kNotFound;
    case 405:
    case 501:
    case 505:
      return AttemptOutcome::kFinal;
    case 408:
      return AttemptOutcome::kUnavailable;
    case 413:
      return AttemptOutcome::kTooLarge;
    case 429:
      return AttemptOutcome::kThrottled;
    case 500:
      return AttemptOutcome::kRejection;
    default:
      return status > 500    ? AttemptOutcome::kUnavailable
             : status >= 400 ? AttemptOutcome::kRejection
                             : AttemptOutcome::kFinal;
  }
}

}  // namespace

AttemptOutcome outcome_of(const Exchange& ended, const StatusRules& rules) {
  if (!ended.failure) {
    const Reply& reply = ended.reply;
    for (const StatusRule& rule : rules) {
      if (rule.status == reply.status && reply.body.find(rule.marker) != std::string::npos) {
        return rule.outcome;
      }
    }
    return reply.ok() ? AttemptOutcome::kSuccess : meaning_in_http(reply.status);
  }
  if (ended.was_stale) {
    return AttemptOutcome::kStaleConnection;
  }
  if (ended.failure_is_final) {
    return AttemptOutcome::kFinal;
  }
  return ended.failure->kind == FailureKind::kTimeout && ended.connected ? AttemptOutcome::kTimeout
                                                                         : AttemptOutcome::kUnavailable;
}

event::AttemptEnded end_of(const Call& call) {
  const Attempt& attempt = call.attempt;
  const bool has_timed_out =
      attempt.failure && attempt.failure->kind == FailureKind::kTimeout && attempt.ended_at >= attempt.times_out_at;
  return {
      .outcome = outcome_of(attempt, call.spec.caller->status_rules),
      .status = attempt.failure ? 0 : attempt.reply.status,
      .was_cut_short = has_timed_out && attempt.times_out_at - attempt.sent_at < call.spec.timeouts().request_timeout,
      .can_renew = attempt.credentials != nullptr && attempt.credentials->is_renewable()};
}

Cause cause_of(const Exchange& failed) {
  if (failed.failure) {
    return {*failed.failure, {}, *failed.address, failed.connected};
  }
  const unsigned status = failed.reply.status;
  const std::string_view location = status / 100 == 3 ? failed.reply.header("location") : "";
  // A redirect's query may hold a signature.
  return {{FailureKind::kStatus, "answered " + std::to_string(status), status},
          location.empty() ? failed.reply.body : "moved to " + std::string(location.substr(0, location.find('?'))),
          *failed.address};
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
