// How a service starts an attempt, and what it makes of the attempt's end.

#include <algorithm>
#include <utility>

#include "aws_errors.hpp"
#include "content_coding.hpp"
#include "format.hpp"
#include "log.hpp"
#include "outcome.hpp"
#include "service.hpp"
#include "service_errors.hpp"
#include "sigv4.hpp"

namespace sluice {
namespace {

using namespace std::chrono_literals;

// An address that drops packets must not use up startupTimeout or hold a batch for all of requestTimeout.
constexpr Duration kConnectTimeout = 10s;
// A reply may exceed what was expected by a connection's own buffer.
constexpr std::size_t kUnchargedBytes = std::size_t{65} * 1024;
constexpr std::size_t kMostErrorBytes = std::size_t{256} * 1024;

void add(std::atomic<std::int64_t>& counter, std::size_t amount) {
  counter.store(counter.load(std::memory_order_relaxed) + static_cast<std::int64_t>(amount), std::memory_order_relaxed);
}

TimePoint timeout_of(const Attempt& attempt) {
  return attempt.connected ? attempt.times_out_at : std::min(attempt.times_out_at, attempt.sent_at + kConnectTimeout);
}

void read_refusal(Attempt& attempt, const StreamContext& stream, WallTime now) {
  const wire::UrlT& url = stream.settings().model->urls()[attempt.address->url];
  attempt.redirect = redirect_of(attempt.reply, (url.secure ? "https://" : "http://") + url.authority);
  attempt.retry_after = std::min(retry_after(attempt.reply, now), stream.timeouts().retry_deadline);
  try {
    decode_content(attempt.reply, kMostErrorBytes);
  } catch (const StreamError& error) {
    attempt.reply.body = error.what();
  }
  attempt.came_as = translate_aws_error(attempt.reply);
}

// Successes are inflated on their task's thread, so only one that is as short as an error is looked into here.
std::optional<unsigned> status_within(const Reply& success, const Caller& caller) {
  constexpr std::size_t kLongestPackedError = 1024;
  if (success.body.size() > kLongestPackedError || !success.headers.find("content-encoding")) {
    return status_meant_by(success, caller.is_data);
  }
  Reply plain = success;
  try {
    decode_content(plain, kMostErrorBytes);
  } catch (const StreamError&) {
    return std::nullopt;
  }
  return status_meant_by(plain, caller.is_data);
}

// An error becomes the reply that it stands for, which then gets any reply's treatment.
void read_reply(Attempt& attempt, const StreamContext& stream, WallTime now) {
  Reply& reply = attempt.reply;
  std::optional<unsigned> meant = reply.ok() ? status_within(reply, stream) : std::nullopt;
  if (reply.ok() && !meant) {
    return;
  }
  read_refusal(attempt, stream, now);
  meant = reply.ok() ? meant : status_meant_by(reply, {});
  if (meant) {
    attempt.came_as = attempt.came_as.empty() ? std::to_string(reply.status) : attempt.came_as;
    reply.status = *meant;
  }
}

std::string contents_of(const CallSpec& spec) {
  if (spec.purpose == Purpose::kMetadata) {
    return "metadata";
  }
  return formatted("{} row{} of batch {}", spec.rows, spec.rows == 1 ? "" : "s", spec.batch);
}

}  // namespace

void Service::start(CallPtr call, TimePoint now) {
  StreamContext& stream = stream_of(*call);
  Attempt& attempt = call->attempt;
  const wire::UrlT& url = stream.settings().model->urls()[attempt.address->url];
  attempt.authority = url.authority;
  attempt.url_target = url.target;
  attempt.max_reply_bytes = stream.settings().max_reply_bytes;
  attempt.reply_allowance = call->spec.reply_bytes + kUnchargedBytes;
  attempt.credentials = stream.settings().credentials.get();
  if (!url.aws_scope.empty()) {
    attempt.signed_at = network_.wall_time();
    sign(attempt, url.aws_scope, *attempt.signed_at);
  }
  add(stream.counters().requests, 1);
  add(stream.counters().retries, attempt.is_repeat ? 1 : 0);
  add(stream.counters().bytes_sent, attempt.request->sent_size());
  limiter_.spend(call->spec, now);
  first_timeout_at_ = std::min(first_timeout_at_, timeout_of(attempt));
  in_flight_.push_back(std::move(call));
  requests_.store(in_flight_.size(), std::memory_order_relaxed);
  transport_->send(attempt);
}

std::vector<CallPtr>::iterator Service::find_in_flight(const Exchange& exchange) {
  return std::ranges::find_if(in_flight_, [&](const CallPtr& call) { return &call->attempt == &exchange; });
}

CallPtr Service::take_in_flight(const Exchange& exchange) {
  std::swap(*find_in_flight(exchange), in_flight_.back());
  CallPtr call = std::move(in_flight_.back());
  in_flight_.pop_back();
  requests_.store(in_flight_.size(), std::memory_order_relaxed);
  return call;
}

void Service::on_ended(Exchange& exchange) {
  const TimePoint now = network_.now();
  end_attempt(exchange, now);
  advance(now);
}

void Service::end_attempt(const Exchange& exchange, TimePoint now) {
  if (limiter_.limits().is_leased) {
    extend_deadlines(now);
  }
  CallPtr call = take_in_flight(exchange);
  StreamContext& stream = stream_of(*call);
  Attempt& attempt = call->attempt;
  add(stream.counters().bytes_received, attempt.reply.body.size());
  add(stream.counters().request_nanos, static_cast<std::size_t>((now - attempt.sent_at).count()));
  const WallTime wall_time = network_.wall_time();
  attempt.quota = read_quota_headers(attempt.reply.headers, wall_time - (now - attempt.sent_at));
  if (!attempt.failure) {
    read_reply(attempt, stream, wall_time);
  }
  stream.count_status(attempt.failure ? 0 : attempt.reply.status);
  if (stream.settings().logs_attempts) {
    log_attempt(*call, cause_of(attempt, attempt.reply.status).failure.message, now);
  }
  ModelEntry& entry = *model_of(stream);
  refund_if_unserved(*call, entry.budget, now);
  entry.dispatcher.finish(std::move(call), now);
}

void Service::time_out(TimePoint now) {
  first_timeout_at_ = kNever;
  for (std::size_t i = in_flight_.size(); i-- > 0;) {
    Attempt& attempt = in_flight_[i]->attempt;
    if (timeout_of(attempt) > now) {
      first_timeout_at_ = std::min(first_timeout_at_, timeout_of(attempt));
      continue;
    }
    transport_->abort(attempt);
    const auto millis =
        std::chrono::duration_cast<std::chrono::milliseconds>(timeout_of(attempt) - attempt.sent_at).count();
    attempt.reply = {};
    attempt.failure =
        Failure{FailureKind::kTimeout, (attempt.connected ? "did not answer within " : "did not connect within ") +
                                           std::to_string(millis) + " ms" + std::string(attempt.waiting_for)};
    // Its task is not taking its rows, and the slot may be needed by another.
    if (attempt.awaited_bytes > 0) {
      attempt.was_dropped = true;
      attempt.failure = Failure{FailureKind::kReply, "sent a reply that maxMemory had no room for. Raise that"};
    }
    end_attempt(attempt, now);
  }
}

// The URL is shown with its placeholders, and so without a row's values.
void Service::log_attempt(const Call& call, std::string_view what, TimePoint now) {
  const StreamContext::Settings& settings = stream_of(call).settings();
  const Attempt& attempt = call.attempt;
  if (settings.logs_attempts) {
    log::write(
        log::Level::kDebug,
        formatted("{} {} at {} {}: {}, attempt {}, {} bytes sent, {} received, {:.1f} ms", attempt.request->method,
                  settings.model->urls()[attempt.address->url].display, attempt.address->ip, what,
                  contents_of(call.spec), call.state().attempts, attempt.request->sent_size(),
                  attempt.reply.body.size(), 1000 * to_seconds(now - attempt.sent_at)));
  }
}

}  // namespace sluice
