#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "clock.hpp"
#include "exchange.hpp"

namespace sluice {

struct Endpoint;

struct Patience {
  Duration request_timeout{};
  Duration retry_deadline{};
  Duration startup_timeout{};
};

// A stream, as the dispatcher sees it.
class Caller {
 public:
  explicit Caller(Patience patience) : patience_(patience) {}
  Caller(const Caller&) = delete;
  Caller& operator=(const Caller&) = delete;
  virtual ~Caller() = default;

  [[nodiscard]] const Patience& patience() const { return patience_; }

  // A request for one row that the model has scored, or null before the first.
  [[nodiscard]] virtual std::shared_ptr<const Request> known_good() const = 0;

 private:
  Patience patience_;
};

enum class Purpose : std::uint8_t {
  kBatch,
  // Part of a batch that came back unscored.
  kPiece,
  // A single row of a rejected batch, sent to find out whether the model scores anything.
  kScout,
  kMetadata,
  // The known-good row, sent by the dispatcher itself.
  kProbe,
};

enum class Verdict : std::uint8_t {
  kAnswered,
  // Refused for its content, as far as anyone can tell.
  kRejected,
  // A single row that failed before, and repeatedly after, the same endpoint scored a known-good one.
  kBlamed,
  kTooLarge,
  // Timed out, and should be sent in smaller pieces.
  kTooSlow,
  // The stream must end.
  kFailed,
};

// The option that ended the retries.
enum class Expiry : std::uint8_t { kNone, kRetryDeadline, kStartupTimeout };

// Why an attempt failed.
struct Cause {
  Failure failure;
  std::string server_text;
  Address address;
  bool had_connected = false;
};

// A request through all its attempts. The task thread and the I/O thread own it in turn.
struct Call : Exchange {
  std::shared_ptr<Caller> caller;
  Purpose purpose = Purpose::kBatch;
  std::string metadata_target;
  std::uint64_t batch = 0;
  std::size_t first_row = 0;
  std::size_t rows = 0;
  // The tuner's batch size when these rows were read; 0 where the user has fixed it.
  std::size_t tuned_rows = 0;

  unsigned attempts = 0;
  unsigned server_errors = 0;
  // The first send, or the start of an outage that has kept it from being sent.
  std::optional<TimePoint> started;
  TimePoint sent_at;
  TimePoint times_out_at;
  TimePoint ended_at;
  // When its credentials began to be refused.
  TimePoint refused_at = kLongAgo;
  std::shared_ptr<Endpoint> endpoint;
  // The tuner's round that this attempt is a sample of, or 0.
  std::uint64_t round = 0;
  // Sent to learn whether its endpoint works.
  bool is_trial = false;
  // How often it has been sent again since the known-good row passed.
  unsigned confirmations = 0;

  Verdict verdict = Verdict::kFailed;
  Expiry expiry = Expiry::kNone;
  // The URL of the last attempt.
  std::size_t answered_by = 0;
  std::shared_ptr<const Cause> cause;
};

using CallPtr = std::unique_ptr<Call>;

}  // namespace sluice
