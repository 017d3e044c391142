#pragma once

#include <optional>
#include <vector>

#include "answer_handler.hpp"
#include "missing_rows.hpp"
#include "read_ahead.hpp"
#include "row_scorer.hpp"

namespace sluice {

// The parts that turn a stream's blocks into calls, and the calls that come back into results.
class BlockScorer final : public RowScorer {
 public:
  // All arguments must outlive it.
  BlockScorer(const StreamSetup& setup, Codec& codec, const FailureMessages& messages, Sampler& sampler,
              UsageMeter& meter);

  void receive(std::vector<CallPtr>& calls, TimePoint now) override;
  [[nodiscard]] bool is_prepared() const override { return is_prepared_; }

  Demand demand(bool has_input, TimePoint now) override;
  void submit(Block::Input input, const wire::Batch& description, std::size_t request_rows, TimePoint now) override;

  [[nodiscard]] bool has_result(TimePoint now) override { return blocks_.ready(now) != nullptr; }
  TakenRows take_result(flatbuffers::FlatBufferBuilder& out, TimePoint now) override;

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
  // A failure that waits for the open calls.
  std::optional<StreamEnd> end_;
};

}  // namespace sluice
