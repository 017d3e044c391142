#pragma once

#include <cstdint>

namespace sluice {

// What an attempt's end says about the request and the server.
enum class AttemptOutcome : std::uint8_t {
  // The reply goes to the codec.
  kSuccess,
  // A row may be at fault.
  kRejection,
  // The reply says that a row is at fault, so no request is spent on making sure.
  kBadRow,
  kTooLarge,
  kThrottled,
  kUnavailable,
  kTimeout,
  // The request reached no server.
  kUnreachable,
  // Nothing that scores seems to be at this URL.
  kWrongAddress,
  kUnauthorized,
  // To the same origin.
  kRedirect,
  // The server had closed a kept-alive connection.
  kStaleConnection,
  // Sluice gave up the reply, having had no memory for it.
  kDropped,
  // No other request would fare better.
  kFinal,
};

constexpr AttemptOutcome meaning_in_http(unsigned status) {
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

// What a server that is full answers.
constexpr bool says_to_wait(AttemptOutcome outcome, unsigned status) {
  return outcome == AttemptOutcome::kThrottled || status == 503;
}

constexpr bool is_about_the_scorer(AttemptOutcome outcome) {
  return outcome == AttemptOutcome::kWrongAddress || outcome == AttemptOutcome::kUnauthorized;
}

// The server objects to the request, rather than asking for patience. This matters only where there is no evidence.
constexpr bool is_refusal(AttemptOutcome outcome) {
  return outcome == AttemptOutcome::kRejection || outcome == AttemptOutcome::kBadRow ||
         outcome == AttemptOutcome::kTooLarge || is_about_the_scorer(outcome);
}

}  // namespace sluice
