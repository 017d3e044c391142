#pragma once

#include <vector>

#include "answer_handler.hpp"
#include "missing_rows.hpp"
#include "read_ahead.hpp"

namespace sluice {

// The parts that turn a stream's blocks into calls, and the calls that come back into results. It runs on the task
// thread, throws StreamEnd or StreamError, and is destroyed at the stream's first failure.
class BlockScorer {
 public:
  // All arguments must outlive it.
  BlockScorer(const StreamSetup& setup, Codec& codec, const FailureMessages& messages, Sampler& sampler,
              UsageMeter& meter);

  // Takes in the calls that have come back, and asks for the metadata that the codec still wants.
  void receive(std::vector<CallPtr>& calls, TimePoint now);
  [[nodiscard]] bool is_prepared() const { return is_prepared_; }

  Demand demand(bool has_input, TimePoint now);
  void submit(Block::Input input, const wire::Batch& description, std::size_t request_rows, TimePoint now);

  [[nodiscard]] bool has_result(TimePoint now) { return blocks_.ready(now) != nullptr; }
  // Null if there is none.
  flatbuffers::Offset<wire::Result> take_result(flatbuffers::FlatBufferBuilder& out, TimePoint now);

 private:
  void prepare(TimePoint now);
  void receive_one(CallPtr& call, TimePoint now);

  const StreamSetup& setup_;
  Codec& codec_;
  const FailureMessages& messages_;
  Sampler& sampler_;
  MissingRows missing_rows_;
  RequestSize size_;
  OpenBlocks blocks_;
  Sender sender_;
  FailureHandler failures_;
  AnswerHandler answers_;
  ReadAhead read_ahead_;
  bool is_prepared_ = false;
};

}  // namespace sluice
