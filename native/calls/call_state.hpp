#pragma once

// The life of a call, as a state machine. It alone decides whether a call is sent again. Whether a new call may take
// over the rows of one that is settled is decided in successor.hpp.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <variant>

#include "call_spec.hpp"
#include "evidence.hpp"
#include "outcome.hpp"

namespace sluice {

// Each phase is also what the dispatcher must do with a call that enters it.
enum class Phase : std::uint8_t {
  // Waits for its time, a slot and an endpoint.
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
  // Has failed, and waits for the same endpoint to serve another request.
  kAwaitingEvidence,
  // Has its verdict, and goes back to its stream.
  kSettled,
};

enum class Verdict : std::uint8_t {
  kAnswered,
  // Its size or one of its rows is at fault.
  kSplit,
  // Nothing passes, so one of its rows is to be tried alone.
  kSample,
  // A single row that is at fault.
  kBlamed,
  // It keeps failing, and no other row is left to tell why.
  kUnexplained,
  // It has been sent maxAttempts times, or once and is not repeatable.
  kExhausted,
  // Its reply was given up for want of memory.
  kDropped,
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
  // The failure for which its rows were split from others.
  AttemptOutcome split_after = AttemptOutcome::kSuccess;
  unsigned split_after_status = 0;

  // A resend is no new attempt. Sends are those that reached a server, in all the calls that have held these rows.
  unsigned attempts = 0;
  unsigned sends = 0;
  unsigned failures = 0;
  // How often the pause before its next attempt has doubled.
  unsigned pause_step = 0;
  // Within this attempt.
  unsigned renewals = 0;
  unsigned redirects = 0;
  unsigned row_retries = 0;

  // The first send, the start of an outage that has kept it from being sent, or the last sign that the service works.
  std::optional<TimePoint> started;
  // The first reply that said that the work is not ready, and the time before which the call is not sent.
  TimePoint pending_since = kNever;
  TimePoint not_before = kLongAgo;

  // Of its last failure.
  FailureClass failure_class = FailureClass::kNone;
  TimePoint failed_at = kLongAgo;
  bool has_failure_to_weigh = false;
  Suspicion suspicion;
  // Its own failures of these two classes.
  unsigned faults = 0;
  unsigned waits = 0;
  // The failures that did not speak for an outage, and the time of the first.
  unsigned lone_failures = 0;
  TimePoint failing_since = kNever;
  bool failed_with_many = false;
  // How often these rows, in any call, have failed again after others had passed, and when that count began anew.
  unsigned times_singled_out = 0;
  TimePoint singled_out_at = kNever;

  // It is not repeatable, and has reached a server that did not just turn it away.
  bool is_spent = false;

  Verdict verdict = Verdict::kFailed;
  DeadlineKind expired = DeadlineKind::kNone;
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
  // How long it must not be sent again.
  Duration retry_after{};
  // The status is what an error under another status stands for.
  bool is_status_inferred = false;
};
struct CredentialsChecked {
  bool are_new;
  // The attempt's time ran out first.
  bool has_timed_out = false;
};
struct EndpointJudged {};
// The endpoint has served another request, or it cannot be expected to.
struct EvidenceGathered {};
struct NoEvidence {};
// The endpoint that it was to be resent to is paused or ejected.
struct EndpointLost {};
// No endpoint is usable, and then one is again.
struct Outage {};
struct Recovery {};
// Its task has waited long enough, and has another stream for its rows.
struct HandedOver {};
// Time has passed that is not to count.
struct Postponed {
  Duration by;
};

// These three are for a call with a host of its own, about which other rows say nothing.
struct HostTurn {};
struct HostJudged {
  bool is_down = false;
  // Its credentials were refused, and are being read again.
  bool is_renewing = false;
};
// It is down, or has no address that the call may go to.
struct HostLost {
  bool is_final = false;
};

}  // namespace event

using CallEvent =
    std::variant<event::Turn, event::AttemptEnded, event::CredentialsChecked, event::EndpointJudged,
                 event::EvidenceGathered, event::NoEvidence, event::EndpointLost, event::Outage, event::HandedOver,
                 event::Recovery, event::Postponed, event::HostTurn, event::HostJudged, event::HostLost>;

// A pure function.
CallState next_state(const CallSpec& spec, const CallState& state, const CallEvent& event, const Evidence& evidence,
                     TimePoint now);

// Its rows have been sent maxAttempts times, or it is spent.
bool is_exhausted(const CallSpec& spec, const CallState& state);

// For a call that has started.
Deadline deadline_of(const CallSpec& spec, const CallState& state, const Evidence& evidence);

}  // namespace sluice
