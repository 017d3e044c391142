#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "block.hpp"
#include "demand.hpp"

namespace sluice {

// Turns a stream's blocks into results. It runs on the task thread, throws StreamEnd or StreamError, and is destroyed
// at the stream's first failure.
class RowScorer {
 public:
  RowScorer() = default;
  RowScorer(const RowScorer&) = delete;
  RowScorer& operator=(const RowScorer&) = delete;
  virtual ~RowScorer() = default;

  // Takes in the calls that have come back, and asks for the metadata that the codec still wants.
  virtual void receive(std::vector<CallPtr>& /*calls*/, TimePoint /*now*/) {}
  [[nodiscard]] virtual bool is_prepared() const { return true; }

  virtual Demand demand(bool has_input, TimePoint now) = 0;
  virtual void submit(Block::Input input, const wire::Batch& description, std::size_t request_rows, TimePoint now) = 0;

  [[nodiscard]] virtual bool has_result(TimePoint now) = 0;
  // Empty if there is none.
  virtual TakenRows take_result(flatbuffers::FlatBufferBuilder& out, TimePoint now) = 0;

  // See wire::Step.
  [[nodiscard]] virtual std::uint32_t line_form() const { return 0; }
};

}  // namespace sluice
