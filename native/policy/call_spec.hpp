#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "clock.hpp"
#include "message.hpp"
#include "status_rules.hpp"

namespace sluice {

struct Timeouts {
  Duration request_timeout{};
  Duration retry_deadline{};
  Duration startup_timeout{};
};

// A stream, as the dispatcher sees it.
class Caller {
 public:
  explicit Caller(Timeouts timeouts) : timeouts_(timeouts) {}
  Caller(const Caller&) = delete;
  Caller& operator=(const Caller&) = delete;
  virtual ~Caller() = default;

  [[nodiscard]] const Timeouts& timeouts() const { return timeouts_; }

  // A request for one row that the model has scored, or null before the first.
  [[nodiscard]] virtual std::shared_ptr<const Request> known_good() const = 0;
  [[nodiscard]] virtual bool has_known_good() const = 0;

  // How long a model that has scored nothing may refuse before it is believed. A row's error is final, while a task
  // that fails can be run again.
  [[nodiscard]] Duration grace() const { return timeouts_.startup_timeout / (keeps_bad_rows ? 1 : 10); }

  // Set before the first call.
  StatusRules status_rules;
  bool keeps_bad_rows = false;
  // 0 is no limit.
  unsigned max_attempts = 0;

 private:
  Timeouts timeouts_;
};

enum class Purpose : std::uint8_t {
  kBatch,
  // Part of a batch that came back unscored.
  kSplit,
  // A single row of a batch that failed, sent to find out whether the model scores anything.
  kSearch,
  kMetadata,
  // The known-good row, sent by the dispatcher itself.
  kProbe,
};

// What is to be sent, and for whom.
struct CallSpec {
  std::shared_ptr<Caller> caller;
  Purpose purpose = Purpose::kBatch;
  std::shared_ptr<const Request> request;
  std::uint64_t batch = 0;
  std::size_t first_row = 0;
  std::size_t rows = 0;
  // The tuner's batch size when these rows were read; 0 where the user has fixed it.
  std::size_t tuned_rows = 0;
  // What its stream has set aside for the reply.
  std::size_t reply_bytes = 0;
  // The request's own guess, corrected.
  Tokens cost;

  [[nodiscard]] const Timeouts& timeouts() const { return caller->timeouts(); }
};

}  // namespace sluice
