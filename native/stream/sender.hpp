#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "open_blocks.hpp"
#include "request_size.hpp"
#include "sampler.hpp"

namespace sluice {

// Makes a stream's calls, and hands them to its service in bulk. Calls that have come back are used again.
class Sender {
 public:
  // The bytes of some requests, and of those the ones that are not borrowed from their block.
  struct Encoded {
    std::size_t body_bytes = 0;
    std::size_t owned_bytes = 0;
  };

  // All arguments must outlive it.
  Sender(const StreamSetup& setup, Codec& codec, const RequestSize& size, OpenBlocks& blocks, Sampler& sampler)
      : setup_(setup), codec_(codec), size_(size), blocks_(blocks), sampler_(sampler) {}

  [[nodiscard]] std::size_t open_calls() const { return open_calls_; }

  void fetch_metadata(const RelativeTarget& target);
  // From now on a body may be as large as a row, if the codec takes one at a time whatever the rows hold.
  void on_prepared() { sends_single_rows_ = codec_.max_rows() == 1; }

  // In as many requests as they need.
  Encoded send(Block& block, Range rows, Purpose purpose, const CallState& first = {},
               const std::shared_ptr<const Cause>& cause = nullptr);
  // Some of a settled call's rows. A follow-up can only be repeated, for all of them.
  void send_again(Call& settled, Range rows, Purpose purpose, const CallState& first);
  // It takes over all of the answered call's rows, and what was kept for them.
  void follow_up(Call& answered, FollowUp next, const CallState& first);

  // Nothing leaves before this.
  void flush();

  void on_returned() { --open_calls_; }
  void recycle(CallPtr call);

 private:
  CallPtr blank_call();
  // Does once, and on this thread, the work on a body that all its attempts need.
  void make_ready(Request& request) const;
  CallPtr continuation_of(Call& settled, Request request, const CallState& first);
  void post(CallPtr call);

  const StreamSetup& setup_;
  Codec& codec_;
  const RequestSize& size_;
  OpenBlocks& blocks_;
  Sampler& sampler_;
  std::vector<CallPtr> unsent_;
  // Follow-ups that wait for memory, by their position.
  std::multimap<std::uint64_t, CallPtr> held_back_;
  std::vector<CallPtr> spare_;
  std::size_t open_calls_ = 0;
  bool sends_single_rows_ = false;
};

}  // namespace sluice
