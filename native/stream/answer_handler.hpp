#pragma once

#include "failure_handler.hpp"
#include "reply_conditions.hpp"
#include "usage_meter.hpp"

namespace sluice {

// Has the codec read the reply of a call that was answered, and carries out what it finds: scores, errors, rows to send
// again, or a follow-up.
class AnswerHandler {
 public:
  // All arguments must outlive it.
  AnswerHandler(const StreamSetup& setup, Codec& codec, const FailureMessages& messages, RequestSize& size,
                OpenBlocks& blocks, Sender& sender, FailureHandler& failures, UsageMeter& meter)
      : setup_(setup),
        codec_(codec),
        messages_(messages),
        size_(size),
        blocks_(blocks),
        sender_(sender),
        failures_(failures),
        meter_(meter),
        sink_(setup.outputs) {}

  void handle(Call& call, Block& block, TimePoint now);

 private:
  // False if the reply gives nothing, and its rows have been seen to.
  bool decode(Call& call, Block& block, TimePoint now);
  void ask_again(Call& call, Block& block, const MetCondition& met, TimePoint now);
  void follow_up(Call& call, Block& block, TimePoint now);
  void take_scores(Call& call, Block& block, TimePoint now);
  void count_usage(Usage usage, const Call& call, Block& block);
  void fail_all(const Call& call, Block& block, const std::string& reason);

  const StreamSetup& setup_;
  Codec& codec_;
  const FailureMessages& messages_;
  RequestSize& size_;
  OpenBlocks& blocks_;
  Sender& sender_;
  FailureHandler& failures_;
  UsageMeter& meter_;
  RowSink sink_;
  bool has_scored_ = false;
  // The position of the last rows whose job was done, and when.
  std::uint64_t last_job_ = 0;
  TimePoint last_job_at_ = kLongAgo;
};

}  // namespace sluice
