// A service's part in the limits on a whole job.

#include <algorithm>
#include <utility>

#include "service.hpp"

namespace sluice {

void Service::report_lease(std::function<void(const wire::LeaseUseT&)> receive) {
  network_.post([self = shared_from_this(), receive = std::move(receive)] {
    const TimePoint now = self->network_.now();
    const Lease::Share share = self->lease_.share(now);
    wire::LeaseUseT use;
    use.slots = share.slots;
    use.per_second = share.per_second;
    use.sent = self->lease_.ask(now);
    // Once the limited streams have left, what the others send is outside the limit.
    if (self->limits_.is_leased) {
      use.in_flight = self->in_flight_.size();
      for (const Route& route : self->routes_) {
        use.calls += route.dispatcher.calls();
      }
    }
    if (self->limits_.concurrency != 0) {
      use.calls = std::min<std::size_t>(use.calls, self->limits_.concurrency);
    }
    receive(use);
  });
}

void Service::grant_lease(Lease::Share share, Duration term) {
  network_.post([self = shared_from_this(), share, term] {
    const TimePoint now = self->network_.now();
    self->excuse_wait(now);
    self->lease_.grant(share, term, now);
    self->advance(now);
  });
}

void Service::excuse_wait(TimePoint now) {
  const Duration waited = lease_.take_wait(now);
  if (limits_.is_leased && waited > Duration{}) {
    for (Route& route : routes_) {
      route.dispatcher.postpone_deadlines(waited);
    }
  }
}

}  // namespace sluice
