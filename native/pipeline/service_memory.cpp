// A service's part in maxMemory: replies that are larger than expected are read only as memory allows.

#include <algorithm>

#include "service.hpp"

namespace sluice {

bool Service::admit_reply(Exchange& exchange, std::size_t bytes) {
  Call& call = **find_in_flight(exchange);
  call.attempt.awaited_bytes = bytes;
  if (charge_reply(call)) {
    return true;
  }
  call.attempt.paused_at = network_.now();
  has_paused_replies_ = true;
  set_timer(call.attempt.paused_at + kMemoryPoll);
  return false;
}

// The batch that a task waits for may always go on, or the later ones could hold all the memory for ever.
bool Service::charge_reply(Call& call) {
  Attempt& attempt = call.attempt;
  const std::size_t more = attempt.awaited_bytes - attempt.reply_allowance;
  if (memory_.held + more > memory_.limit && call.spec.batch > stream_of(call).oldest_batch) {
    return false;
  }
  attempt.memory.add(memory_.held, more);
  attempt.reply_allowance = std::exchange(attempt.awaited_bytes, 0);
  return true;
}

void Service::resume_replies(TimePoint now) {
  std::vector<Call*> paused;
  for (const CallPtr& call : in_flight_) {
    if (call->attempt.awaited_bytes > 0) {
      paused.push_back(call.get());
    }
  }
  std::ranges::sort(paused, {}, [](const Call* call) { return call->spec.batch; });
  has_paused_replies_ = false;
  for (Call* call : paused) {
    if (charge_reply(*call)) {
      // The wait was not the server's.
      call->attempt.times_out_at += now - call->attempt.paused_at;
      transport_->resume(call->attempt);
    } else {
      has_paused_replies_ = true;
    }
  }
}

}  // namespace sluice
