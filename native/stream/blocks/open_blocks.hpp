#pragma once

#include <cstddef>
#include <cstdint>
#include <map>

#include "bad_row_count.hpp"
#include "block.hpp"
#include "stream_setup.hpp"

namespace sluice {

inline Range rows_of(const Call& call) {
  return {call.spec.first_row, call.spec.first_row + (call.continuation ? call.continuation->rows : call.spec.rows)};
}

// A stream's blocks, from their submission until the task has taken them, and the memory that is charged for them.
// What fails a row throws StreamEnd, where onError or maxErrorRatio says so.
class OpenBlocks {
 public:
  explicit OpenBlocks(const StreamSetup& setup) : setup_(setup), bad_rows_(setup.config) {}
  OpenBlocks(const OpenBlocks&) = delete;
  OpenBlocks& operator=(const OpenBlocks&) = delete;
  ~OpenBlocks() { setup_.memory.held -= held_bytes_; }

  [[nodiscard]] std::size_t requests() const { return requests_; }
  [[nodiscard]] std::size_t held_bytes() const { return held_bytes_; }

  Block& open(const Block::Plan& plan, Block::Input input);
  // See Block::arrange.
  void arrange(Block& block, const RowFaults& faults, std::vector<std::uint32_t> skipped,
               std::optional<std::size_t> grouping);
  // What it is expected to take. It is charged for more where its scores take more.
  void expect_bytes(const Block& block, std::size_t bytes);

  Block& of(const Call& call) { return blocks_.at(call.spec.block).block; }
  void add_scores(const Call& call, RowSink& reply);
  void fail_rows(Block& block, Range rows, const Failure& failure);
  // Ends the stream at the call's first row, without blaming it.
  [[nodiscard]] StreamEnd end_at(const Call& call, Failure failure) const;

  // The block whose rows the task should take next, or null.
  Block* ready(TimePoint now);
  TakenRows take(Block& ready, flatbuffers::FlatBufferBuilder& out);

  // Tells the I/O thread which calls the task is waiting for.
  void publish_awaited() const;

 private:
  struct Entry {
    Block block;
    std::size_t expected_bytes = 0;
    std::size_t charged_bytes = 0;
  };

  void charge(Entry& entry, std::size_t bytes);

  const StreamSetup& setup_;
  BadRowCount bad_rows_;
  std::map<std::uint64_t, Entry> blocks_;
  std::uint64_t opened_ = 0;
  std::size_t requests_ = 0;
  std::size_t held_bytes_ = 0;
};

}  // namespace sluice
