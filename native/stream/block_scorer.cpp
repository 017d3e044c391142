#include "block_scorer.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "content_coding.hpp"

namespace sluice {

BlockScorer::BlockScorer(const StreamSetup& setup, Codec& codec, const FailureMessages& messages, Sampler& sampler,
                         UsageMeter& meter)
    : setup_(setup),
      codec_(codec),
      messages_(messages),
      sampler_(sampler),
      missing_rows_(setup.config, codec),
      size_(setup, codec),
      blocks_(setup),
      sender_(setup, codec, size_, blocks_, sampler),
      failures_(setup, codec, messages, blocks_, sender_),
      answers_(setup, codec, messages, size_, blocks_, sender_, failures_, meter),
      read_ahead_(setup, codec, size_, blocks_, sender_) {}

void BlockScorer::receive(std::vector<CallPtr>& calls, TimePoint now) {
  const auto look_ahead = [](const Call& call) {
    const Reply& reply = call.attempt.exchange.reply;
    prefetch(call.spec);
    prefetch(call.request);
    prefetch(call.lender);
    prefetch(call.state());
    prefetch(call.attempt.memory);
    __builtin_prefetch(reply.body.data());
    __builtin_prefetch(reply.headers.lines().data());
  };
  for (const CallPtr& call : calls) {
    prefetch(call->attempt.exchange.reply);
  }
  for_each_call(calls, look_ahead, [&](CallPtr& call) {
    sender_.on_returned();
    receive_one(call, now);
    if (call) {
      sender_.recycle(std::move(call));
    }
  });
  calls.clear();
  prepare(now);
  blocks_.publish_awaited();
  sender_.flush();
}

void BlockScorer::receive_one(CallPtr& call, TimePoint now) {
  // It has waited for the server's cache of prompts, and what was learned meanwhile may change its form.
  if (call->state().phase != Phase::kSettled) {
    return sender_.send_again(*call, rows_of(*call), call->spec.purpose, call->state());
  }
  sampler_.note_reply(*call);
  const Verdict verdict = call->state().verdict;
  if (verdict == Verdict::kFailed) {
    end_ = end_.value_or(blocks_.end_at(*call, messages_.of_failed(*call)));
    // A substitute would be paid for the answers that are on their way. A server that has gone silent sends none.
    if (!setup_.config.has_substitute || !is_prepared_ || call->cause->failure.kind == FailureKind::kTimeout) {
      throw StreamEnd(*end_);
    }
    return;
  }
  if (call->spec.purpose == Purpose::kMetadata) {
    Reply& reply = call->attempt.exchange.reply;
    if (reply.ok()) {
      decode_content(reply, setup_.config.max_reply_bytes);
    }
    setup_.model->remember_metadata(call->request.target, reply);
    return;
  }
  Block& block = blocks_.of(*call);
  if (block.details) {
    block.details->note_call(*call, setup_.config.reply_headers, block, rows_of(*call));
  }
  if (verdict == Verdict::kAnswered) {
    read_ahead_.on_answered(call->spec.purpose == Purpose::kBatch ? call->spec.rows : 0);
    answers_.handle(*call, block, now);
  } else {
    failures_.handle(call);
  }
  failures_.resume();
  if (block.is_settled()) {
    size_.on_settled(block);
  }
}

void BlockScorer::prepare(TimePoint now) {
  while (!is_prepared_ && sender_.open_calls() == 0) {
    const std::optional<RelativeTarget> target = codec_.metadata_target();
    const Model::Metadata metadata = target ? setup_.model->metadata(*target, now) : Model::Metadata{};
    if (!target) {
      is_prepared_ = true;
      sender_.on_prepared();
    } else if (metadata.reply) {
      codec_.accept_metadata(*metadata.reply);
    } else if (metadata.should_fetch) {
      sender_.fetch_metadata(*target);
    } else {
      break;
    }
  }
}

Demand BlockScorer::demand(bool has_input, TimePoint now) {
  if (end_ && sender_.open_calls() == 0 && !has_result(now)) {
    throw StreamEnd(*end_);
  }
  has_input = has_input && !end_;
  StreamContext& context = *setup_.context;
  if (!has_input) {
    context.requests_wanted.store(0, std::memory_order_relaxed);
  }
  const bool is_needed = context.requests_wanted.load(std::memory_order_relaxed) > 0;
  const Demand demand = has_input && is_prepared_ ? read_ahead_.demand(is_needed, has_result(now), now) : Demand{};
  const bool is_held_back = is_needed && demand.rows == 0;
  context.input.store(!has_input     ? Input::kEnded
                      : is_held_back ? Input::kHeldBack
                                     : Input::kOpen,
                      std::memory_order_relaxed);
  return demand;
}

void BlockScorer::submit(Block::Input input, const wire::Batch& description, std::size_t request_rows, TimePoint now) {
  const std::size_t input_bytes = input.buffer.size() + description.kept_bytes();
  Block& block = blocks_.open({.request_rows = request_rows,
                               .tuned_rows = read_ahead_.tuned_rows(),
                               .row_reply_bytes = setup_.profile->row_reply,
                               .cached_rows = description.cached_rows(),
                               .read_at = now,
                               .has_details = setup_.config.details},
                              std::move(input));
  const Table& table = block.input()->table;
  RowFaults faults;
  std::vector<std::uint32_t> skipped = missing_rows_.screen_all(table, faults);
  // Stored answers show that the scorer is right, where only the rows that failed before are left to send.
  if (description.cached_rows() > 0) {
    setup_.profile->has_scored = true;
  }
  blocks_.arrange(block, faults, std::move(skipped), codec_.grouping_column());
  const std::size_t open_before = sender_.open_calls();
  const Sender::Encoded encoded = sender_.send(block, {0, block.is_settled() ? 0 : table.rows}, Purpose::kBatch);
  std::atomic<std::size_t>& wanted = setup_.context->requests_wanted;
  if (const std::size_t left = wanted.load(std::memory_order_relaxed); left > 0) {
    wanted -= std::min({left, block.requests(), sender_.open_calls() - open_before});
  }
  blocks_.expect_bytes(block, read_ahead_.on_read(block, input_bytes, encoded));
  sender_.flush();
}

TakenRows BlockScorer::take_result(flatbuffers::FlatBufferBuilder& out, TimePoint now) {
  Block* block = blocks_.ready(now);
  if (block == nullptr) {
    return {};
  }
  read_ahead_.on_taken(block->ready_rows().size());
  return blocks_.take(*block, out);
}

}  // namespace sluice
