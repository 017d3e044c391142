#pragma once

#include <memory>
#include <vector>

#include "roster.hpp"

namespace sluice {

// Collects a turn's settled calls for their tasks, and decides whether they are worth waking one.
class Outbox {
 public:
  void add(CallPtr call, const ModelQueue& queue, bool has_rate, TimePoint now);
  void flush();

 private:
  struct Parcel {
    std::shared_ptr<Caller> stream;
    std::vector<CallPtr> calls;
    bool is_urgent = false;
  };

  // Those without a stream come last, and are kept for their buffers.
  std::vector<Parcel> parcels_;
  TimePoint added_at_ = kLongAgo;
};

}  // namespace sluice
