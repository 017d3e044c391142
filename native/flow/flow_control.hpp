#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "quota_headers.hpp"
#include "sample.hpp"

namespace sluice {

class LatencyControl;
class RefusalControl;
class StatedQuotas;

// How much a model is sent: what its latency, its refusals and its stated quotas all allow.
class FlowControl {
 public:
  FlowControl(std::size_t most_concurrency, std::size_t urls);
  FlowControl(FlowControl&& other) noexcept;
  ~FlowControl();

  // The user's, or 0.
  void fix_concurrency(std::size_t concurrency) { fixed_concurrency_ = concurrency; }
  // No other executor runs the query.
  void set_alone(bool is_alone);
  // The last query's batch size and window are a first guess. What it was refused is forgotten.
  void begin_query();

  // Each is at least 1.
  [[nodiscard]] std::size_t concurrency() const;
  [[nodiscard]] std::size_t batch_rows() const;
  // The next answer is expected to raise batch_rows().
  [[nodiscard]] bool is_sizing_batches() const;
  // The server has been refusing everything for longer than chance explains.
  [[nodiscard]] bool is_shut_out() const;

  // When one more request may leave, or kNever if one has to end first.
  [[nodiscard]] TimePoint ready_at(std::size_t in_flight) const;

  // `in_flight` is with it.
  void on_send(Sent& sent, std::size_t in_flight);
  void on_quota(const Sent& sent, const QuotaHeaders& stated, TimePoint now);
  // For every request, and then again if its end says something of the server.
  void on_end(const Sent& sent);
  void learn_from(const Sent& sent, Ended ended);

 private:
  std::unique_ptr<LatencyControl> latency_;
  std::unique_ptr<RefusalControl> refusals_;
  std::unique_ptr<StatedQuotas> quotas_;
  // What a server says of its quota does not hold for the servers of other URLs.
  bool has_one_url_;
  std::size_t fixed_concurrency_ = 0;
  std::uint64_t sent_ = 0;
};

}  // namespace sluice
