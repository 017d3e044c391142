#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "failure_messages.hpp"
#include "missing_rows.hpp"
#include "open_blocks.hpp"
#include "row_scorer.hpp"
#include "usage_meter.hpp"

namespace sluice {

// Scores for a provider's batch API, and sends nothing itself. It either gives each row's request, or judges and
// decodes the reply that comes with each row. wire::Lines has the columns of both.
class LineScorer final : public RowScorer {
 public:
  // All arguments must outlive it.
  LineScorer(const StreamSetup& setup, CodecFactory* make_codec, std::span<const std::string> targets,
             const FailureMessages& messages, UsageMeter& meter);

  Demand demand(bool has_input, TimePoint now) override;
  void submit(Block::Input input, const wire::Batch& description, std::size_t request_rows, TimePoint now) override;

  [[nodiscard]] bool has_result(TimePoint now) override { return blocks_.ready(now) != nullptr; }
  TakenRows take_result(flatbuffers::FlatBufferBuilder& out, TimePoint now) override;

  [[nodiscard]] std::uint32_t line_form() const override;

 private:
  // The columns that a codec may see.
  [[nodiscard]] Table features_of(const Table& table) const;

  // These three leave the row's values in the sink, unless they give its error.
  std::optional<Failure> write(const Call& call);
  std::optional<Failure> read(Call& call, Block& block, const Table& features, TimePoint now);
  std::optional<Failure> decode(const Call& call, Block& block, const Table& features);

  const StreamSetup& setup_;
  const wire::LinesT& lines_;
  const FailureMessages& messages_;
  UsageMeter& meter_;
  std::span<const Field> inputs_;
  std::vector<Field> answers_;
  // A refusal is judged beside the request as it was sent, so the codec that encodes must not learn from it.
  std::shared_ptr<Adaptations> learned_;
  std::unique_ptr<Codec> encoder_;
  std::unique_ptr<Codec> decoder_;
  ErrorTable errors_;
  Address address_;
  MissingRows missing_rows_;
  OpenBlocks blocks_;
  RowSink sink_;
};

}  // namespace sluice
