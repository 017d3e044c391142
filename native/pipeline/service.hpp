#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <list>
#include <memory>
#include <vector>

#include "address_book.hpp"
#include "dispatcher.hpp"
#include "inbox.hpp"
#include "lease.hpp"
#include "mailbox.hpp"
#include "pacer.hpp"
#include "transport.hpp"

namespace sluice {

// One set of endpoints: its connections and request slots, shared by every stream and model that uses them. It carries
// out what the models' dispatchers decide. All but the first group of functions run on the I/O thread.
class Service final : public std::enable_shared_from_this<Service>, private Transport::Listener {
 public:
  // `on_unused` is called from time to time once no stream has come for long.
  Service(Network& network, const wire::ServiceConfigT& config, std::function<void(Service&)> on_unused);

  void join(std::shared_ptr<Mailbox> stream) { wake_if(inbox_.join(std::move(stream))); }
  // Drops the stream's calls, and aborts those in flight.
  void leave(std::shared_ptr<Mailbox> stream) { wake_if(inbox_.leave(std::move(stream))); }
  void send(CallPtr call) { wake_if(inbox_.add(std::move(call))); }
  // Call it before waiting for what was sent.
  void flush() { wake_if(inbox_.flush()); }
  [[nodiscard]] bool has_rung() const { return inbox_.has_rung(); }
  [[nodiscard]] std::size_t unread_calls() const { return inbox_.calls(); }
  [[nodiscard]] std::size_t requests() const { return requests_; }
  // `receive` runs on the I/O thread, once every earlier grant is in force.
  void report_lease(std::function<void(const wire::LeaseUseT&)> receive);
  // The term counts from the last report.
  void grant_lease(Lease::Share share, Duration term);

  void close();

 private:
  struct Route {
    std::shared_ptr<Model> model;
    Dispatcher dispatcher;
    TimePoint used_at;
  };

  struct Member {
    std::shared_ptr<Mailbox> stream;
    Route* route;
  };

  void on_resolved(std::size_t url, std::vector<std::string> ips, const std::string& problem) override;
  void on_ended(Exchange& exchange) override;
  void on_timer() override;

  void wake_if(bool needed);
  void read_inbox(bool will_look_again, TimePoint now);
  void admit(std::shared_ptr<Mailbox> stream, TimePoint now);
  void dismiss(const Caller& stream);
  void apply_limits();
  [[nodiscard]] Route* route_of(const Caller& stream) const;

  void advance(TimePoint now);
  bool send_one(TimePoint now);
  void start(CallPtr call, TimePoint now);
  CallPtr take_in_flight(const Exchange& exchange);
  void end_attempt(const Exchange& exchange, TimePoint now);
  void deliver(Route& route, TimePoint now);
  void time_out(TimePoint now);
  void keep_house(TimePoint now);
  // Keeps the time without a lease out of the waiting calls' deadlines.
  void excuse_wait(TimePoint now);

  Network& network_;
  std::shared_ptr<Transport> transport_;
  std::function<void(Service&)> on_unused_;
  Inbox inbox_;
  std::atomic<std::size_t> requests_ = 0;

  Inbox::Post post_;
  AddressBook addresses_;
  RetryBudget budget_;
  std::list<Route> routes_;
  std::vector<Member> members_;
  std::vector<CallPtr> in_flight_;
  Limits limits_;
  Pacer request_pacer_;
  Pacer row_pacer_;
  Lease lease_;
  bool is_closed_ = false;

  TimePoint timer_at_ = kNever;
  TimePoint look_again_at_ = kNever;
  TimePoint first_timeout_at_ = kNever;
  TimePoint housekeeping_at_ = kLongAgo;
  TimePoint last_call_at_ = kLongAgo;
};

}  // namespace sluice
