#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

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

constexpr bool is_about_the_scorer(AttemptOutcome outcome) {
  return outcome == AttemptOutcome::kWrongAddress || outcome == AttemptOutcome::kUnauthorized;
}

// The server objects to the request, rather than asking for patience. This matters only where there is no evidence.
constexpr bool is_refusal(AttemptOutcome outcome) {
  return outcome == AttemptOutcome::kRejection || outcome == AttemptOutcome::kBadRow ||
         outcome == AttemptOutcome::kTooLarge || is_about_the_scorer(outcome);
}

// What a status means in one protocol, where that is not what it means in HTTP. This is data, because the I/O thread
// applies it and may not call a codec.
struct StatusRule {
  unsigned status = 0;
  AttemptOutcome outcome = AttemptOutcome::kFinal;
  // The rule holds only for a body that contains this.
  std::string marker;
};

// The first that matches holds.
using StatusRules = std::vector<StatusRule>;

// Whether a JSON reply holds what the user asked for, though it has an error under `key`. Any thread may call it, also
// after the stream has ended. An empty one stands for "never".
using DataTest = std::function<bool(std::string_view key, std::string_view body)>;

}  // namespace sluice
