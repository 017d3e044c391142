#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "budget.hpp"
#include "dispatcher.hpp"
#include "dns_cache.hpp"
#include "limiter.hpp"
#include "memory.hpp"
#include "stream_context.hpp"
#include "submission_queue.hpp"
#include "transport.hpp"

namespace sluice {

// One set of endpoints: its connections and request slots, shared by every stream and model that uses them. It carries
// out what the models' dispatchers decide. All but the first group of functions run on the I/O thread.
class Service final : public std::enable_shared_from_this<Service>, private Transport::Listener {
 public:
  // `on_unused` is called from time to time once no stream has come for long.
  Service(Network& network, Memory& memory, const wire::ServiceConfigT& config,
          std::function<void(Service&)> on_unused);

  void join(std::shared_ptr<StreamContext> stream) { wake_if(submissions_.join(std::move(stream))); }
  // Drops the stream's calls, and aborts those in flight.
  void leave(std::shared_ptr<StreamContext> stream) { wake_if(submissions_.leave(std::move(stream))); }
  void send(CallPtr call) { wake_if(submissions_.add(std::move(call))); }
  // Call it before waiting for what was sent.
  void flush() { wake_if(submissions_.flush()); }
  [[nodiscard]] bool is_wake_pending() const { return submissions_.is_wake_pending(); }
  [[nodiscard]] std::size_t unread_calls() const { return submissions_.calls(); }
  [[nodiscard]] std::size_t requests() const { return requests_; }
  // A request's reply has been read. It used `excess` tokens more than was expected, or fewer.
  void settle(std::shared_ptr<StreamContext> stream, double excess, const Bill& bill);
  // `receive` runs on the I/O thread, once every earlier grant is in force.
  void report_lease(std::function<void(const wire::LeaseUseT&)> receive);
  void grant_lease(wire::LeaseGrantT grant);

  void close();

 private:
  // Tasks free memory without telling the I/O thread.
  static constexpr Duration kMemoryPoll = std::chrono::milliseconds(2);

  struct ModelEntry {
    std::shared_ptr<Model> model;
    Dispatcher dispatcher;
    TimePoint used_at;
    // Null unless its scorer has one.
    Budget* budget = nullptr;
    bool has_fixed_concurrency = false;
  };

  struct Member {
    std::shared_ptr<StreamContext> stream;
    ModelEntry* model;
    // The replies whose reserves its task has yet to settle, and the time of the last.
    std::int64_t unread = 0;
    TimePoint delivered_at = kLongAgo;
  };

  void on_resolved(std::size_t url, std::vector<std::string> ips, const std::string& problem) override;
  void on_ended(Exchange& exchange) override;
  void on_timer() override;
  bool admit_reply(Exchange& exchange, std::size_t bytes) override;

  void wake_if(bool needed);
  void take_submissions(bool will_look_again, TimePoint now);
  void add_stream(std::shared_ptr<StreamContext> stream, TimePoint now);
  void remove_stream(const Caller& stream);
  void watch(Credentials& credentials);
  void apply_limits();
  Member* member_of(const Caller& stream);
  ModelEntry* model_of(const Caller& stream);

  void advance(TimePoint now);
  bool send_one(TimePoint now);
  void start(CallPtr call, TimePoint now);
  void set_timer(TimePoint time);
  std::vector<CallPtr>::iterator find_in_flight(const Exchange& exchange);
  CallPtr take_in_flight(const Exchange& exchange);
  void end_attempt(const Exchange& exchange, TimePoint now);
  void deliver(ModelEntry& entry, TimePoint now);
  void time_out(TimePoint now);
  // `what` completes a sentence that begins with the URL.
  static void log_attempt(const Call& call, std::string_view what, TimePoint now);
  void maintain(TimePoint now);
  // Keeps the time without a lease out of the waiting calls' deadlines.
  void extend_deadlines(TimePoint now);
  void report_budgets(wire::LeaseUseT& use, TimePoint now);
  void grant_budget(const wire::BudgetGrantT& grant);
  void refund_if_unserved(Call& call, Budget* budget, TimePoint now);
  bool charge_reply(Call& call);
  void resume_replies(TimePoint now);

  Network& network_;
  Memory& memory_;
  std::shared_ptr<Transport> transport_;
  std::function<void(Service&)> on_unused_;
  SubmissionQueue submissions_;
  std::atomic<std::size_t> requests_ = 0;

  SubmissionQueue::Submissions taken_;
  DnsCache addresses_;
  RetryBudget retry_budget_;
  std::map<std::string, Budget> budgets_;
  std::list<ModelEntry> models_;
  std::vector<Member> members_;
  std::vector<CallPtr> in_flight_;
  Limiter limiter_;
  bool has_paused_replies_ = false;
  bool is_closed_ = false;

  TimePoint timer_at_ = kNever;
  TimePoint look_again_at_ = kNever;
  TimePoint first_timeout_at_ = kNever;
  TimePoint maintenance_at_ = kLongAgo;
  TimePoint delivered_at_ = kLongAgo;
  TimePoint last_call_at_ = kLongAgo;
};

}  // namespace sluice
