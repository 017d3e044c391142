// A service's part in the limits on a whole job.

#include <algorithm>
#include <utility>

#include "service.hpp"

namespace sluice {

void Service::report_lease(std::function<void(const wire::LeaseUseT&)> receive) {
  network_.post([self = shared_from_this(), receive = std::move(receive)] {
    const TimePoint now = self->network_.now();
    const Lease::Share share = self->limiter_.lease.share(now);
    wire::LeaseUseT use;
    use.slots = share.slots;
    use.per_second = share.per_second;
    use.sent = self->limiter_.lease.ask(now);
    // Once the limited streams have left, what the others send is outside the limit.
    if (self->limiter_.limits.is_leased) {
      use.in_flight = self->in_flight_.size();
      for (const ModelEntry& entry : self->models_) {
        use.calls += entry.dispatcher.calls();
      }
    }
    if (self->limiter_.limits.concurrency != 0) {
      use.calls = std::min<std::size_t>(use.calls, self->limiter_.limits.concurrency);
    }
    receive(use);
  });
}

void Service::grant_lease(Lease::Share share, Duration term) {
  network_.post([self = shared_from_this(), share, term] {
    const TimePoint now = self->network_.now();
    self->extend_deadlines(now);
    self->limiter_.lease.grant(share, term, now);
    self->advance(now);
  });
}

void Service::extend_deadlines(TimePoint now) {
  const Duration waited = limiter_.lease.take_wait(now);
  if (limiter_.limits.is_leased && waited > Duration{}) {
    for (ModelEntry& entry : models_) {
      entry.dispatcher.postpone_deadlines(waited, now);
    }
  }
}

}  // namespace sluice
