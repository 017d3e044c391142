#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "dns_cache.hpp"
#include "scheduler.hpp"
#include "submission_queue.hpp"
#include "transport.hpp"

namespace sluice {

// One set of hosts, shared by every stream and model that uses them. It takes the tasks' work over to the I/O thread,
// and makes a turn of its Scheduler out of each event there. Any thread may call all but close().
class Service final : public std::enable_shared_from_this<Service>, private Transport::Listener {
 public:
  // `on_unused` is called from time to time once no stream has come for long.
  Service(Network& network, Memory& memory, const wire::ServiceConfigT& config,
          std::function<void(Service&)> on_unused);

  void join(std::shared_ptr<StreamContext> stream) { wake_if(submissions_.join(std::move(stream))); }
  // Drops the stream's calls, and aborts those in flight.
  void leave(std::shared_ptr<StreamContext> stream) { wake_if(submissions_.leave(std::move(stream))); }
  // Empties `calls`.
  void send(std::vector<CallPtr>& calls) { wake_if(!calls.empty() && submissions_.add(calls)); }
  // Call it before waiting for what was sent.
  void flush() { wake_if(submissions_.flush()); }
  [[nodiscard]] bool is_wake_pending() const { return submissions_.is_wake_pending(); }
  [[nodiscard]] std::size_t unread_calls() const { return submissions_.calls(); }
  [[nodiscard]] std::size_t requests() const { return scheduler_.in_flight().size(); }

  // See the Scheduler. `receive` runs on the I/O thread, once every earlier grant is in force.
  void settle(std::shared_ptr<StreamContext> stream, double excess, const Bill& bill);
  void report_lease(std::function<void(const wire::LeaseUseT&)> receive);
  void grant_lease(wire::LeaseGrantT grant);

  void close();

 private:
  void on_resolved(std::size_t url, std::vector<std::string> ips, const std::string& problem) override;
  void on_ended(std::span<Exchange* const> ended) override;
  void on_timer() override;
  bool admit_reply(Exchange& exchange, std::size_t bytes) override;

  // Has the I/O thread run `work(service, now)`, and then end the turn.
  template <typename Work>
  void post_turn(Work work);
  void wake_if(bool needed);
  void take_submissions(bool will_look_again, TimePoint now);
  void end_turn(TimePoint now);
  void maintain(TimePoint now);
  void set_timer(TimePoint time);
  [[nodiscard]] Moment moment(TimePoint now) const { return {now, wall_start_ + now.time_since_epoch()}; }

  Network& network_;
  std::shared_ptr<Transport> transport_;
  std::function<void(Service&)> on_unused_;
  SubmissionQueue submissions_;
  SubmissionQueue::Submissions taken_;
  DnsCache addresses_;
  Scheduler scheduler_;
  bool is_closed_ = false;

  // Where the steady clock starts, so that a turn need read only that one.
  WallTime wall_start_;
  TimePoint timer_at_ = kNever;
  TimePoint look_again_at_ = kNever;
  TimePoint maintenance_at_ = kLongAgo;
  TimePoint last_call_at_ = kLongAgo;
};

}  // namespace sluice
