#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "memory.hpp"
#include "stream_context.hpp"
#include "transport.hpp"

namespace sluice {

// A service's part in maxMemory: a reply that is larger than expected is read only as memory allows.
class ReplyMemory {
 public:
  // Tasks free memory without telling the I/O thread, which so has to look this often.
  static constexpr Duration kPoll = std::chrono::milliseconds(2);

  explicit ReplyMemory(Memory& memory) : memory_(memory) {}

  [[nodiscard]] std::size_t paused() const { return paused_.size(); }

  // After false, the reply waits for resume().
  bool admit(Call& call, std::size_t bytes, TimePoint now) {
    if (charge(call, bytes)) {
      return true;
    }
    paused_.push_back({&call, bytes, now});
    return false;
  }

  void resume(Transport& transport, TimePoint now) {
    std::ranges::sort(paused_, {}, [](const Paused& each) { return each.call->spec.position(); });
    std::erase_if(paused_, [&](const Paused& each) {
      if (!charge(*each.call, each.bytes)) {
        return false;
      }
      // The wait was not the server's.
      each.call->attempt.times_out_at += now - each.since;
      transport.resume(each.call->attempt.exchange);
      return true;
    });
  }

  // For a call that leaves the network. True if its reply was waiting.
  bool forget(const Call& call) {
    return std::erase_if(paused_, [&](const Paused& each) { return each.call == &call; }) > 0;
  }

  void clear() { paused_.clear(); }

 private:
  struct Paused {
    Call* call;
    std::size_t bytes;
    TimePoint since;
  };

  // The reply that a task waits for may always go on, or the later ones could hold all the memory for ever.
  bool charge(Call& call, std::size_t bytes) {
    Attempt& attempt = call.attempt;
    const std::size_t more = bytes - attempt.exchange.reply_allowance;
    if (memory_.held + more > memory_.limit && !call.spec.is_awaited()) {
      return false;
    }
    attempt.memory.add(memory_.held, more);
    attempt.exchange.reply_allowance = bytes;
    return true;
  }

  Memory& memory_;
  std::vector<Paused> paused_;
};

}  // namespace sluice
