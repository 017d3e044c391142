#include "open_blocks.hpp"

#include <algorithm>
#include <utility>

namespace sluice {
namespace {

// A block is read for a few milliseconds of work. After this, one slow request does not hold back the rows before it.
constexpr Duration kLongestHold = std::chrono::milliseconds(100);

}  // namespace

Block& OpenBlocks::open(const Block::Plan& plan, Block::Input input) {
  const std::uint64_t id = opened_++;
  Block& block =
      blocks_.emplace_hint(blocks_.end(), id, Entry{Block(id, plan, std::move(input), setup_.outputs)})->second.block;
  requests_ += block.requests();
  publish_awaited();
  return block;
}

void OpenBlocks::arrange(Block& block, const RowFaults& faults, std::vector<std::uint32_t> skipped,
                         std::optional<std::size_t> grouping) {
  for (const auto& [row, reason] : faults) {
    bad_rows_.on_bad_row(block.id(), row, {FailureKind::kInvalid, reason});
  }
  block.arrange(faults, std::move(skipped), grouping);
  bad_rows_.check_with(blocks_.begin()->second.block);
}

void OpenBlocks::expect_bytes(const Block& block, std::size_t bytes) {
  Entry& entry = blocks_.at(block.id());
  entry.expected_bytes = bytes;
  charge(entry, bytes);
}

void OpenBlocks::charge(Entry& entry, std::size_t bytes) {
  if (const std::size_t change = bytes - std::exchange(entry.charged_bytes, bytes); change != 0) {
    held_bytes_ += change;
    setup_.memory.held += change;
  }
}

void OpenBlocks::add_scores(const Call& call, RowSink& reply) {
  Entry& entry = blocks_.at(call.spec.block);
  entry.block.add_scores(rows_of(call), reply);
  charge(entry, std::max(entry.expected_bytes, entry.block.score_bytes()));
}

void OpenBlocks::fail_rows(Block& block, Range rows, const Failure& failure) {
  for (std::size_t row = rows.begin; row < rows.end; ++row) {
    bad_rows_.on_bad_row(block.id(), block.original_row(row), failure);
    block.add_failure(row, failure);
  }
  bad_rows_.check_with(blocks_.begin()->second.block);
}

StreamEnd OpenBlocks::end_at(const Call& call, Failure failure) const {
  const auto entry = blocks_.find(call.spec.block);
  if (call.spec.purpose == Purpose::kMetadata || entry == blocks_.end()) {
    return {std::move(failure)};
  }
  return {std::move(failure), static_cast<std::int64_t>(call.spec.block),
          static_cast<std::int32_t>(entry->second.block.original_row(call.spec.first_row))};
}

Block* OpenBlocks::ready(TimePoint now) {
  for (auto& [id, entry] : blocks_) {
    Block& block = entry.block;
    const bool is_overdue = block.score_bytes() > entry.expected_bytes || block.plan().read_at < now - kLongestHold;
    // The parts of unordered blocks would come mixed.
    if (block.is_settled() || (setup_.config.ordered && is_overdue && block.ready_rows().size() > 0)) {
      return &block;
    }
    if (setup_.config.ordered) {
      break;
    }
  }
  return nullptr;
}

TakenRows OpenBlocks::take(Block& ready, flatbuffers::FlatBufferBuilder& out) {
  TakenRows taken = ready.take_ready(out);
  const auto entry = blocks_.find(ready.id());
  charge(entry->second, ready.is_settled() ? 0 : std::max(entry->second.expected_bytes, ready.score_bytes()));
  if (ready.is_settled()) {
    bad_rows_.add(ready);
    requests_ -= ready.requests();
    blocks_.erase(entry);
    publish_awaited();
  }
  return taken;
}

void OpenBlocks::publish_awaited() const {
  if (!blocks_.empty()) {
    const Block& first = blocks_.begin()->second.block;
    setup_.context->awaited_end.store(CallSpec::position_of(first.id(), first.first_open().end),
                                      std::memory_order_relaxed);
  }
}

}  // namespace sluice
