#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "failure_messages.hpp"
#include "sender.hpp"

namespace sluice {

// Carries out the verdict of a call that has no answer: its rows go out again in other calls, or get its error.
class FailureHandler {
 public:
  // All arguments must outlive it.
  FailureHandler(const StreamSetup& setup, Codec& codec, const FailureMessages& messages, OpenBlocks& blocks,
                 Sender& sender)
      : setup_(setup), codec_(codec), messages_(messages), blocks_(blocks), sender_(sender) {}

  // Keeps a call whose halving can wait, and leaves `call` null then.
  void handle(CallPtr& call);
  // Goes on with the calls that were kept, as far as it is time to.
  void resume();

  // Rows that cannot be halved or sent again get `failure`, or else the call's own. Where the request
  // `may_be_too_large`, halves that pass are held against its size.
  void halve(Call& call, bool may_be_too_large, const Failure* failure = nullptr);

 private:
  void react(Call& call);
  void send_sample(Call& call);
  void send_again(Call& call, Range rows, const std::optional<CallState>& first, const Failure* failure = nullptr,
                  Purpose purpose = Purpose::kSplit);
  void doubt_the_scorer(const Call& unexplained);

  const StreamSetup& setup_;
  Codec& codec_;
  const FailureMessages& messages_;
  OpenBlocks& blocks_;
  Sender& sender_;
  // By their position.
  std::map<std::uint64_t, CallPtr> unsplit_;
  bool has_warned_ = false;
};

}  // namespace sluice
