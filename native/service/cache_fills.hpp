#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <utility>
#include <vector>

#include "call.hpp"
#include "stream_context.hpp"

namespace sluice {

// A server has a prompt's start in its cache only once it has answered a request with that start, and bills each
// request before then for writing it. So of the calls that share a start, one goes first and the others wait here.
class CacheFills {
 public:
  // These two are for calls that have a prefix. Gives the call back unless it has to wait.
  CallPtr admit(CallPtr call, TimePoint now);
  // After an attempt. Gives the call that is to go first in its place, or null.
  CallPtr on_ended(const Call& call, TimePoint now);

  // Drops the stream's calls, and gives those that are to go first in their place.
  std::vector<CallPtr> withdraw(const Caller& stream);

  // Those whose wait is over. Their tasks encode them again, with what the first reply has taught.
  std::vector<CallPtr>& released() { return released_; }

  [[nodiscard]] std::size_t waiting(const ModelStatus& model) const;

 private:
  using Key = std::pair<const ModelStatus*, std::uint64_t>;

  struct Fill {
    const Call* first = nullptr;
    const Caller* stream = nullptr;
    std::deque<CallPtr> waiting;
  };

  using Fills = std::map<Key, Fill>;

  static Key key_of(const Call& call);
  // Ends the fill if no call waits.
  CallPtr next_first(Fills::iterator fill);

  Fills fills_;
  std::map<Key, TimePoint> answered_at_;
  TimePoint swept_at_ = kLongAgo;
  std::vector<CallPtr> released_;
};

}  // namespace sluice
