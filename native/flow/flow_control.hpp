#pragma once

#include <cstddef>
#include <cstdint>

#include "quota_headers.hpp"
#include "sample.hpp"
#include "stated_quota.hpp"
#include "throttle.hpp"
#include "tuner.hpp"

namespace sluice {

// How much a model is sent: what its latency, its refusals and its stated quotas all allow.
class FlowControl {
 public:
  FlowControl(std::size_t most_concurrency, std::size_t urls) : tuner_(most_concurrency), has_one_url_(urls == 1) {}

  // The user's, or 0.
  void fix_concurrency(std::size_t concurrency);

  // Each is at least 1.
  [[nodiscard]] std::size_t concurrency() const;
  [[nodiscard]] std::size_t batch_rows() const { return tuner_.batch_rows(); }

  [[nodiscard]] bool admits(std::size_t in_flight, TimePoint now) const {
    return tuner_.admits(in_flight, now) && throttle_.admits(in_flight, now) && now >= quotas_.ready_at();
  }
  [[nodiscard]] TimePoint next_admission(TimePoint now) const;

  // `in_flight` is with it.
  void on_send(Sent& sent, std::size_t in_flight);
  void on_quota(const Sent& sent, const QuotaHeaders& stated, TimePoint now);
  // For every request, and then again if its end says something of the server. `in_flight` is without it.
  void on_end(const Sent& sent) { tuner_.on_end(sent); }
  void learn_from(const Sent& sent, const Ended& ended, std::size_t in_flight);

 private:
  Tuner tuner_;
  Throttle throttle_;
  StatedQuotas quotas_;
  // What a server says of its quota does not hold for the servers of other URLs.
  bool has_one_url_;
  std::size_t fixed_concurrency_ = 0;
  std::uint64_t sent_ = 0;
};

}  // namespace sluice
