#include "in_flight.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "format.hpp"
#include "log.hpp"
#include "sigv4.hpp"

namespace sluice {
namespace {

// An address that drops packets must not use up startupTimeout or hold a batch for all of requestTimeout.
constexpr Duration kConnectTimeout = std::chrono::seconds(10);
constexpr Duration kLeastDialTimeout = std::chrono::milliseconds(20);
constexpr Duration kLongestDialTimeout = std::chrono::milliseconds(500);
// Each look for overdue requests goes through all of them.
constexpr Duration kBetweenScans = std::chrono::milliseconds(5);
// An answer that took under this part of requestTimeout has held up no other request for long.
constexpr int kLongWait = 4;
// A reply may exceed what was expected by a connection's own buffer.
constexpr std::size_t kUnchargedBytes = std::size_t{65} * 1024;

void count(std::atomic<std::int64_t>& counter, std::size_t amount) {
  counter.store(counter.load(std::memory_order_relaxed) + static_cast<std::int64_t>(amount), std::memory_order_relaxed);
}

// A server whose listen queue is full drops a connection's first packet, which TCP sends again only after a second.
// Nothing has been sent by then, so it is given up once a whole request would have been answered.
Duration dial_timeout(const Call& call) {
  const double latency = call.has_own_host() ? 0 : call.attempt.use.endpoint->latency;
  const Duration first = std::min(from_seconds(latency) + kLeastDialTimeout, kLongestDialTimeout);
  return latency > 0 ? std::min(first * (1U << std::min(call.state().failures, 8U)), kConnectTimeout) : kConnectTimeout;
}

void keep_most(std::atomic<std::int64_t>& counter, std::int64_t value) {
  counter.store(std::max(counter.load(std::memory_order_relaxed), value), std::memory_order_relaxed);
}

// It may stand in the server's queue behind other executors' requests, for as long as any of those has. It does
// not if one that left well after it has been answered.
TimePoint timeout_in_crowd(const Call& call) {
  const Caller& caller = *call.spec.caller;
  const Duration timeout = caller.timeouts().request_timeout;
  const Duration slowest = caller.job_slowest_answer.load(std::memory_order_relaxed);
  const bool may_queue = kLongWait * slowest > timeout && !call.has_own_host() &&
                         call.attempt.use.endpoint->success_sent_at < call.attempt.sent.at + (timeout / kLongWait);
  return may_queue ? std::min(caller.job_advanced_at.load(), call.attempt.sent.at + slowest) + timeout : kLongAgo;
}

TimePoint timeout_of(const Call& call) {
  const Attempt& attempt = call.attempt;
  if (attempt.exchange.connected) {
    return std::max(attempt.times_out_at, timeout_in_crowd(call));
  }
  const Duration wait = attempt.exchange.waiting_for.empty() ? dial_timeout(call) : kConnectTimeout;
  return std::min(attempt.times_out_at, attempt.sent.at + wait);
}

// A server that keeps a request while other executors' connections time out is there, and busy. Gives the time to look
// again.
TimePoint note_if_held(const Call& call, TimePoint now) {
  std::atomic<bool>& is_any_held = stream_of(call).counters().is_any_held;
  const TimePoint held_at = call.attempt.sent.at + kConnectTimeout;
  is_any_held = is_any_held || (now >= held_at && call.attempt.exchange.connected);
  return is_any_held || now >= held_at ? kNever : held_at;
}

const wire::UrlT& url_of(const Call& call) {
  const wire::UrlT* host = call.attempt.exchange.host;
  return host != nullptr ? *host : stream_of(call).settings().model->urls[call.attempt.url];
}

// `what` completes a sentence that begins with the URL. That is shown with its placeholders, and so without a row's
// values.
void log_attempt(const Call& call, std::string_view what, TimePoint now) {
  const CallSpec& spec = call.spec;
  const Exchange& exchange = call.attempt.exchange;
  const std::string contents = spec.purpose == Purpose::kMetadata ? "metadata"
                                                                  : formatted("{} row{} of batch {}", spec.rows,
                                                                              spec.rows == 1 ? "" : "s", spec.block);
  log::write(log::Level::kDebug, formatted("{} {} at {} {}: {}, attempt {}, {} bytes sent, {} received, {:.1f} ms",
                                           call.request.method, url_of(call).display, exchange.address->ip, what,
                                           contents, call.state().attempts, call.request.sent_size(),
                                           exchange.reply.body.size(), 1000 * to_seconds(now - call.attempt.sent.at)));
}

}  // namespace

TimePoint InFlight::next_wake(TimePoint now) const {
  return std::min(first_timeout_at_, replies_.paused() > 0 ? now + ReplyMemory::kPoll : kNever);
}

void InFlight::start(CallPtr call, Moment now) {
  StreamContext& stream = stream_of(*call);
  const wire::UrlT& url = url_of(*call);
  Exchange& exchange = call->attempt.exchange;
  exchange.authority = url.authority;
  exchange.url_target = url.target;
  exchange.max_reply_bytes = stream.settings().max_reply_bytes;
  exchange.reply_allowance = call->spec.reply_bytes + kUnchargedBytes;
  exchange.credentials = stream.settings().credentials.get();
  exchange.tag = calls_.size();
  if (!url.aws_scope.empty()) {
    sign(exchange, url.aws_scope, now.wall_time);
  }
  count(stream.counters().requests, 1);
  count(stream.counters().retries, call->state().attempts > 1 || call->state().renewals > 0 ? 1 : 0);
  count(stream.counters().bytes_sent, call->request.sent_size());
  const Call& sent = *calls_.emplace_back(std::move(call));
  size_.store(calls_.size(), std::memory_order_relaxed);
  transport_.send(exchange);
  first_timeout_at_ = std::min({first_timeout_at_, timeout_of(sent), now.time + kConnectTimeout});
}

CallPtr InFlight::take(const Exchange& exchange) {
  const std::size_t place = exchange.tag;
  calls_.back()->attempt.exchange.tag = place;
  std::swap(calls_[place], calls_.back());
  CallPtr call = std::move(calls_.back());
  calls_.pop_back();
  size_.store(calls_.size(), std::memory_order_relaxed);
  return call;
}

CallPtr InFlight::finish(const Exchange& ended, TimePoint last_success, Moment now) {
  CallPtr call = take(ended);
  StreamContext& stream = stream_of(*call);
  Attempt& attempt = call->attempt;
  count(stream.counters().bytes_received, ended.reply.body.size());
  count(stream.counters().request_nanos, static_cast<std::size_t>((now.time - attempt.sent.at).count()));
  Judgement& judgement = attempt.judgement;
  judgement = judge(attempt.exchange, stream.errors, {url_of(*call).secure, now.time, now.wall_time, last_success});
  if (judgement.outcome == AttemptOutcome::kSuccess) {
    const Duration latency = now.time - attempt.sent.at;
    keep_most(stream.counters().largest_answer, static_cast<std::int64_t>(call->spec.rows));
    keep_most(stream.counters().slowest_answer_nanos, latency.count());
    if (kLongWait * latency > stream.timeouts().request_timeout) {
      restart_clocks_behind(attempt, now.time);
    }
  }
  // Its task is not taking its rows, and the slot may be needed by another.
  if (replies_.forget(*call) && judgement.outcome == AttemptOutcome::kTimeout) {
    judgement.outcome = AttemptOutcome::kDropped;
    attempt.exchange.failure = Failure{FailureKind::kReply, "sent a reply that maxMemory had no room for. Raise that"};
  }
  count(stream.counters().statuses.at(judgement.status), 1);
  if (stream.settings().logs_attempts) {
    log_attempt(*call, cause_of(ended, judgement).failure.message, now.time);
  }
  return call;
}

// They may have stood behind it in the server's queue. To give up on them would leave the server working for nobody.
void InFlight::restart_clocks_behind(const Attempt& answered, TimePoint now) {
  for (const CallPtr& call : calls_) {
    Attempt& behind = call->attempt;
    if (behind.use.endpoint == answered.use.endpoint && behind.use.place > answered.use.place) {
      behind.times_out_at = std::max(behind.times_out_at, now + call->spec.timeouts().request_timeout);
    }
  }
}

std::vector<Exchange*> InFlight::time_out(TimePoint now) {
  std::vector<Exchange*> overdue;
  if (now < first_timeout_at_) {
    return overdue;
  }
  first_timeout_at_ = kNever;
  for (const CallPtr& call : std::views::reverse(calls_)) {
    const TimePoint timeout = timeout_of(*call);
    if (timeout > now) {
      const TimePoint due = std::min(timeout, note_if_held(*call, now));
      first_timeout_at_ = std::min(first_timeout_at_, std::max(due, now + kBetweenScans));
      continue;
    }
    Exchange& exchange = *overdue.emplace_back(&call->attempt.exchange);
    transport_.abort(exchange);
    // Its end has come in this very turn.
    if (exchange.has_ended) {
      continue;
    }
    const auto waited = std::chrono::duration_cast<std::chrono::milliseconds>(timeout - call->attempt.sent.at);
    exchange.reply.clear();
    exchange.failure =
        Failure{FailureKind::kTimeout, formatted("did not {} within {} ms{}", exchange.connected ? "answer" : "connect",
                                                 waited.count(), exchange.waiting_for)};
  }
  return overdue;
}

std::vector<CallPtr> InFlight::abort(const Caller& stream, TimePoint now) {
  std::vector<CallPtr> aborted;
  for (std::size_t i = calls_.size(); i-- > 0;) {
    if (calls_[i]->spec.caller.get() == &stream) {
      Call& call = *aborted.emplace_back(take(calls_[i]->attempt.exchange));
      transport_.abort(call.attempt.exchange);
      replies_.forget(call);
      if (stream_of(call).settings().logs_attempts) {
        log_attempt(call, "was left before it answered", now);
      }
    }
  }
  return aborted;
}

void InFlight::clear() {
  replies_.clear();
  calls_.clear();
  size_ = 0;
}

}  // namespace sluice
