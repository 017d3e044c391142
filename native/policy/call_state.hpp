#pragma once

// The life of a call, as a state machine. Whether a request is sent again is decided here, and nowhere else.

#include <cstdint>
#include <optional>
#include <variant>

#include "call_spec.hpp"

namespace sluice {

// Each phase is also what the dispatcher must do with a call that enters it.
enum class Phase : std::uint8_t {
  // Waits for a slot and an endpoint.
  kQueued,
  // The same, after a pause and within the retry budget.
  kBackingOff,
  kInFlight,
  // Its credentials were refused, and their source is being read again.
  kRenewing,
  // Goes to the same endpoint again, ahead of the queue. What happened was neither the server's fault nor the rows'.
  kResending,
  // Its attempt counts, and the endpoint's health is being updated from it.
  kEnded,
  // Was rejected, and waits for the same endpoint to score the known-good row.
  kAwaitingProbe,
  // A single row that goes to the endpoint that rejected it again, ahead of the queue.
  kConfirming,
  // Has its verdict, and goes back to its stream.
  kSettled,
};

enum class Verdict : std::uint8_t {
  kAnswered,
  // Refused for its content, as far as anyone can tell.
  kRejected,
  // A single row that is at fault.
  kBlamed,
  kTooLarge,
  // Timed out, and should be sent in smaller pieces.
  kTooSlow,
  // The stream must end.
  kFailed,
};

// The option that ends a call's retries.
enum class DeadlineKind : std::uint8_t { kNone, kRetryDeadline, kStartupTimeout };

struct Deadline {
  TimePoint at;
  DeadlineKind kind;
};

struct CallState {
  Phase phase = Phase::kQueued;
  // Of the last attempt. The status is 0 where there was no reply.
  AttemptOutcome outcome = AttemptOutcome::kSuccess;
  unsigned status = 0;
  bool has_failed = false;

  unsigned attempts = 0;
  unsigned server_errors = 0;
  // Within this attempt.
  unsigned renewals = 0;
  // How often it has been sent since the known-good row passed.
  unsigned confirmations = 0;
  unsigned row_retries = 0;

  // The first send, or the start of an outage that has kept it from being sent.
  std::optional<TimePoint> started;
  // Whether its last failure was a refusal of its credentials, and when those began.
  bool is_refused = false;
  TimePoint refused_at = kLongAgo;

  Verdict verdict = Verdict::kFailed;
  DeadlineKind expired = DeadlineKind::kNone;
};

// What the machine knows beyond the call. The endpoint is that of its last attempt.
struct Evidence {
  bool has_known_good = false;
  // The model has never answered, and all its endpoints have failed.
  bool is_unreachable = false;
  bool endpoint_is_ejected = false;
  // It has rejected so much in a row that it may reject anything.
  bool endpoint_is_doubtful = false;
  // It has lately rejected a row that it also scores.
  bool endpoint_is_flaky = false;
};

namespace event {

// A slot and an endpoint are free for it.
struct Turn {};
struct AttemptEnded {
  AttemptOutcome outcome;
  unsigned status = 0;
  // It timed out at the call's deadline, before requestTimeout.
  bool was_cut_short = false;
  bool can_renew = false;
};
struct CredentialsChecked {
  bool are_new;
};
struct EndpointJudged {};
struct ProbeEnded {
  bool passed;
};
// The endpoint that it waits for is paused or ejected.
struct EndpointLost {};
// No endpoint is usable, and then one is again.
struct Outage {};
struct Recovery {};
// Time has passed that is not to count.
struct Postponed {
  Duration by;
};
// These two give the first state of a call that takes over some rows of a settled one.
struct Halved {};
struct RowsRetried {};

}  // namespace event

using CallEvent = std::variant<event::Turn, event::AttemptEnded, event::CredentialsChecked, event::EndpointJudged,
                               event::ProbeEnded, event::EndpointLost, event::Outage, event::Recovery, event::Postponed,
                               event::Halved, event::RowsRetried>;

// A pure function.
CallState next_state(const CallSpec& spec, const CallState& state, const CallEvent& event, const Evidence& evidence,
                     TimePoint now);

// For a call that has started.
Deadline deadline_of(const CallSpec& spec, const CallState& state, const Evidence& evidence);

}  // namespace sluice
