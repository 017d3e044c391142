#include "throttle.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace sluice {
namespace {

using namespace std::chrono_literals;

constexpr unsigned kTooManyRequests = 429;

// Refusals of under a fifth of the requests add up to no run.
constexpr double kRun = 5.5;
constexpr double kForgivenForEachRequest = 0.2;
// No more, since a quota of rows lets a small request pass as well.
constexpr unsigned kExcusedForEachSuccess = 32;

// These keep the refusals that trying for more causes to a few in a hundred.
constexpr std::size_t kSuccessesBeforeRaise = 100;
constexpr double kSuccessesForEachCut = 60;
constexpr double kLargestCut = 0.1;
// A wait that the server rounds up to seconds is lost time, so those come seldom, and cost a smaller cut.
constexpr double kSecondsForEachWait = 40;
constexpr double kLargestCutWithWait = 0.025;

constexpr Duration kLongestPause = 3s;
// Two windows of a quota by the minute, and a little.
constexpr Duration kLongestCycle = 130s;
constexpr double kLeastQuota = 10;
// A rate that has grown this much limits nothing any more.
constexpr double kLifted = 100;
// In a second. Any faster, and it would be far too high before a refusal came back.
constexpr double kFastestGrowth = 0.03;

}  // namespace

TimePoint Throttle::next_admission(TimePoint now) const {
  return std::min(ready_at() > now ? ready_at() : kNever, raises_at_ > now ? raises_at_ : kNever);
}

void Throttle::on_send(const Sent& sent) {
  const TimePoint now = sent.at;
  if (is_paused() && is_probing_) {
    resume(now);
  }
  first_sent_at_ = sent.number == 1 ? now : first_sent_at_;
  background_.on_send(rate_ > 0, now);
  const auto weight = static_cast<double>(std::max<std::size_t>(sent.rows, 1));
  ++passed_requests_;
  passed_rows_ += weight;
  if (now >= raises_at_) {
    cap_ += raise_;
    raises_at_ = kNever;
  }
  if (is_paused()) {
    is_probing_ = true;
    probe_at_ = now + refusal_time_;
    return;
  }
  double rate = requests_per_second(weight);
  // After a pause the pace doubles as fast as refusals can come back, so that few are on their way at once.
  if (const double step = to_seconds(std::min<Duration>(refusal_time_, 200ms));
      resumed_at_ > now - from_seconds(16 * step)) {
    const double start = std::exp2(to_seconds(now - resumed_at_) / step) / step;
    rate = rate > 0 ? std::min(rate, start) : start;
  }
  pacer_.spend(1, rate, now);
}

void Throttle::on_success(const Sent& sent, bool is_nearly_used_up, TimePoint now) {
  success_time_ = now - sent.at;
  excusable_ = kExcusedForEachSuccess;
  if (rate_ > 0 && !is_nearly_used_up) {
    raise_rate(now);
  } else if (rate_ > 0 && sent.at > cut_at_) {
    cut_rate(now);
  }
  if (cap_ == kNoCap) {
    return;
  }
  ++since_capped_;
  const bool was_at_cap = sent.position >= cap_ && raises_at_ == kNever;
  until_raise_ -= was_at_cap && until_raise_ > 0 ? 1 : 0;
  if (was_at_cap && until_raise_ == 0) {
    raise_ = cap_ > safe_cap_ ? std::min(2 * raise_, cap_) : 1;
    since_capped_ = cap_ > safe_cap_ ? 0 : since_capped_;
    safe_cap_ = cap_;
    // Between two replies, where a quota would have room and a cap would not.
    raises_at_ = now + ((now - sent.at) * 3 / 8);
  }
}

void Throttle::on_refusal(const Sent& sent, const Ended& ended, std::size_t in_flight) {
  const TimePoint now = ended.at;
  const auto weight = static_cast<double>(std::max<std::size_t>(sent.rows, 1));
  --passed_requests_;
  passed_rows_ -= weight;
  refusal_time_ = ((now - sent.at) * 3 / 2) + 2ms;
  const bool is_background = background_.explains_refusal();
  const bool do_others_pass = excusable_ > 0 && !sent.is_fresh;
  excusable_ = do_others_pass ? excusable_ - 1 : 0;
  if (is_paused()) {
    is_probing_ = false;
    const Duration wait = std::min(std::max(2 * (now - paused_at_), shortest_pause()), kLongestPause);
    probe_at_ = now + std::max(wait, rate_ > 0 ? from_seconds(1 / requests_per_second(weight)) : Duration{});
    return;
  }
  // Rows that were refused before may be the cause themselves.
  if (is_background || (do_others_pass && rate_ == 0 && ended.retry_after == Duration{})) {
    return;
  }
  const bool is_run = is_in_a_run(sent);
  // All would leave at once when the wait is over.
  if (ended.retry_after > Duration{} && rate_ == 0) {
    return pause(ended);
  }
  if (cap_ != kNoCap && sent.position > safe_cap_ && sent.at > capped_at_) {
    cap_ = safe_cap_ = std::clamp(in_flight, safe_cap_, cap_);
    until_raise_ = kSuccessesBeforeRaise;
    raises_at_ = kNever;
    run_ = 0;
    return;
  }
  if (rate_ > 0 && ended.status == quota_status_) {
    const double waits = rate_ / weight * to_seconds(std::min<Duration>(ended.retry_after, 1s));
    cut_ = kSecondsForEachWait * waits > 2 * kSuccessesForEachCut ? std::min(cut_, kLargestCutWithWait) : cut_;
    successes_for_cut_ =
        std::max(kSuccessesForEachCut, kSecondsForEachWait * waits * std::min(1.0, cut_ / kLargestCutWithWait));
    cut_rate(now);
  }
  // What is still in flight when the refusals have come is what the model takes.
  const bool is_same_run = cap_ != kNoCap && sent.at <= capped_at_;
  const bool may_be_cap = rate_ == 0 && (cap_ == kNoCap || since_capped_ >= 10 * cap_);
  if (in_flight > 0 && (is_same_run || (is_run && may_be_cap))) {
    set_cap(std::min(cap_, in_flight), now);
  } else if (is_run || is_same_run) {
    pause(ended);
  }
}

void Throttle::forget_rate() {
  if (rate_ > 0 && excusable_ > 0 && !is_paused()) {
    rate_ = 0;
    resumed_at_ = kLongAgo;
  }
}

// At least one a minute, or a rate that small requests set could hold up a large one for hours.
double Throttle::requests_per_second(double rows_each) const {
  return rate_ > 0 ? std::max(rate_ / rows_each, 1.0 / 60) : 0;
}

void Throttle::set_rate(double rate, TimePoint now) {
  first_rate_ = rate_ > 0 ? first_rate_ : rate;
  const bool is_lifted = background_.is_useless(rate, now) || rate > kLifted * first_rate_;
  rate_ = is_lifted ? 0 : rate;
  resumed_at_ = is_lifted ? kLongAgo : resumed_at_;
}

void Throttle::cut_rate(TimePoint now) {
  cut_at_ = now;
  set_rate(rate_ * (1 - cut_), now);
  earned_ = 0;
}

// The longer nothing is refused, the faster it grows.
void Throttle::raise_rate(TimePoint now) {
  const double step = cut_ / successes_for_cut_;
  earned_ += step;
  const double most = kFastestGrowth * to_seconds(now - std::exchange(raised_at_, now));
  set_rate(rate_ * (1 + std::max(step, std::min(most, step * std::pow(earned_ / (1.5 * kLargestCut), 3)))), now);
}

bool Throttle::is_in_a_run(const Sent& refused) {
  const std::uint64_t last = std::exchange(last_refused_, refused.number);
  const auto apart = static_cast<double>(std::max(last, refused.number) - std::min(last, refused.number));
  run_ = std::max(0.0, run_ - (kForgivenForEachRequest * (apart - 1))) + 1;
  return run_ >= kRun;
}

void Throttle::set_cap(std::size_t cap, TimePoint now) {
  cap_ = safe_cap_ = cap;
  capped_at_ = now;
  since_capped_ = 0;
  until_raise_ = 1;
  raises_at_ = kNever;
  run_ = 0;
}

void Throttle::pause(const Ended& refused) {
  const TimePoint now = refused.at;
  quota_status_ = refused.status;
  set_cap(kNoCap, now);
  paused_at_ = now;
  probe_at_ = now + std::min(shortest_pause(), kLongestPause);
  is_probing_ = false;
}

// What passed since the last pause, or 0 if this one was a spell of refusals and no quota.
double Throttle::quota_rate(TimePoint now) const {
  const Duration pause = now - paused_at_;
  if (quota_status_ != kTooManyRequests && pause > 2 * kLongestPause) {
    return 0;
  }
  // The last pause ended by mistake, on a refusal that came late. Nor does a lone row between two show a rate.
  if (passed_requests_ < 1 || (rate_ == 0 && passed_rows_ < 2)) {
    return rate_;
  }
  const double rows = std::max(passed_rows_, 1.0);
  if (rate_ > 0 || resumed_at_ > now - kLongestCycle) {
    return rows / to_seconds(now - resumed_at_);
  }
  // A quota by the minute may be gone in a job's first seconds. Whoever took all of it again would starve the others.
  const bool was_used_up_at_once = passed_requests_ >= kLeastQuota && pause < kLongestCycle / 2 &&
                                   pause > std::max<Duration>(4 * (paused_at_ - first_sent_at_), 10s);
  return was_used_up_at_once ? rows / to_seconds(now - first_sent_at_) : 0;
}

// The last request was not refused.
void Throttle::resume(TimePoint now) {
  set_rate(quota_rate(now), now);
  const double cycle = std::exchange(passed_requests_, 0);
  passed_rows_ = 0;
  // A quota that lets many through at once gives its answer seldom, so the rate must change slowly.
  cut_ = std::min(kLargestCut, kLargestCut * kSuccessesForEachCut / std::max(cycle, 1.0));
  earned_ = run_ = 0;
  successes_for_cut_ = std::max(successes_for_cut_, kSuccessesForEachCut);
  resumed_at_ = now;
  paused_at_ = kNever;
}

}  // namespace sluice
