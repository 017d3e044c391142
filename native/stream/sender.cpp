#include "sender.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "content_coding.hpp"
#include "format.hpp"
#include "sigv4.hpp"

namespace sluice {
namespace {

// Where a request is one row anyway, maxBatchBytes has no batch to limit.
constexpr std::size_t kMostRowBytes = std::size_t{256} << 20U;
// Enough for a few blocks. They count towards no limit on memory.
constexpr std::size_t kMostSpareCalls = 512;

// The first of `rows`, and those after it that may share its request.
Range first_group(const Table& table, Range rows, std::optional<std::size_t> grouping) {
  for (std::size_t row = rows.begin + 1; grouping && row < rows.end; ++row) {
    if (table.columns[*grouping].text(row) != table.columns[*grouping].text(rows.begin)) {
      return {rows.begin, row};
    }
  }
  return rows;
}

}  // namespace

void Sender::fetch_metadata(const RelativeTarget& target) {
  CallPtr call = blank_call();
  call->request.method = "GET";
  call->request.target = target;
  call->spec = {.caller = setup_.context, .purpose = Purpose::kMetadata};
  call->restart({});
  make_ready(call->request);
  post(std::move(call));
}

Sender::Encoded Sender::send(Block& block, Range rows, Purpose purpose, const CallState& first,
                             const std::shared_ptr<const Cause>& cause) {
  const std::size_t max_batch_bytes = setup_.config.max_batch_bytes;
  const std::size_t most_bytes = std::max(max_batch_bytes, sends_single_rows_ ? kMostRowBytes : 0);
  const std::size_t most_rows = size_.most_rows(block);
  const std::size_t cap = std::max<std::size_t>(size_.body_cap(), 1);
  const std::optional<std::size_t> grouping = codec_.grouping_column();
  Encoded encoded;
  for (std::size_t step = most_rows; rows.begin < rows.end;) {
    const Table& table = block.input()->table;
    Range part = first_group(table, {rows.begin, rows.begin + std::min(step, rows.size())}, grouping);
    part.end = part.size() > 1 ? part.begin + codec_.rows_that_fit(table, part) : part.end;
    CallPtr call = blank_call();
    Request& request = call->request;
    codec_.encode(table, part, request);
    const std::size_t bytes = request.body_size();
    const std::size_t weight = size_.weight_of(request);
    if (weight > cap && part.size() > 1) {
      // Equal parts, and no more of them than the cap needs.
      const std::size_t parts = (weight + cap - 1) / cap;
      step = (part.size() + parts - 1) / parts;
      recycle(std::move(call));
      continue;
    }
    rows.begin = part.end;
    // The long rows that made the step small may be behind.
    if (step < most_rows && (weight > cap || weight < cap / 2)) {
      step = weight > cap ? most_rows : std::min(most_rows, part.size() * (cap / std::max<std::size_t>(weight, 1)));
    }
    if (bytes > most_bytes) {
      const char* limit = most_bytes == max_batch_bytes ? "maxBatchBytes" : "the limit for one row";
      const char* cure = most_bytes == max_batch_bytes ? "Raise that." : "Send less for each row.";
      blocks_.fail_rows(block, part,
                        {FailureKind::kInvalid,
                         formatted("it takes {} bytes alone, and {} is {}. {}", bytes, limit, most_bytes, cure)});
      continue;
    }
    make_ready(request);
    encoded = {encoded.body_bytes + request.batch_bytes(),
               encoded.owned_bytes + request.text.capacity() + request.compressed.size()};
    if (!request.borrowed.empty()) {
      call->lender = block.input();
    }
    call->spec = {
        .caller = std::move(call->spec.caller),
        .purpose = purpose,
        .block = block.id(),
        .first_row = part.begin,
        .rows = part.size(),
        .tuned_rows = block.plan().tuned_rows,
        .reply_bytes = static_cast<std::size_t>(block.plan().row_reply_bytes * static_cast<double>(part.size())),
        .cost = setup_.profile->expected_cost(request.cost),
        .is_repeatable = setup_.config.repeatable};
    call->restart(first);
    call->cause = cause;
    post(std::move(call));
  }
  return encoded;
}

void Sender::send_again(Call& settled, Range rows, Purpose purpose, const CallState& first) {
  if (!settled.continuation) {
    send(blocks_.of(settled), rows, purpose, first, settled.cause);
  } else {
    post(continuation_of(settled, settled.request, first));
  }
}

void Sender::follow_up(Call& answered, FollowUp next, const CallState& first) {
  if (!answered.continuation) {
    answered.continuation = std::make_unique<Continuation>(Continuation{.rows = answered.spec.rows});
  }
  Continuation& own = *answered.continuation;
  own.kept_bytes += Continuation::bytes_for(next.kept);
  own.memory.add(setup_.memory.held, Continuation::bytes_for(next.kept));
  own.kept.push_back(std::move(next.kept));
  own.sends += answered.state().sends;
  own.latency += answered.attempt.ended_at - answered.attempt.sent.at;
  make_ready(next.request);
  CallPtr call = continuation_of(answered, std::move(next.request), first);
  call->spec.has_job |= next.is_poll;
  call->spec.is_repeatable = setup_.config.repeatable || call->request.only_reads();
  if (next.is_poll) {
    return post(std::move(call));
  }
  ++open_calls_;
  const std::uint64_t position = call->spec.position();
  held_back_.emplace(position, std::move(call));
}

// Each page adds to what is kept. The rows that the task waits for always go on, and free memory when they end.
void Sender::flush() {
  while (!held_back_.empty() &&
         (setup_.memory.held < setup_.memory.limit || held_back_.begin()->second->spec.is_awaited())) {
    unsent_.push_back(std::move(held_back_.extract(held_back_.begin()).mapped()));
  }
  setup_.service->send(unsent_);
}

CallPtr Sender::continuation_of(Call& settled, Request request, const CallState& first) {
  CallPtr call = blank_call();
  call->request = std::move(request);
  call->spec = settled.spec;
  call->spec.purpose = Purpose::kFollowUp;
  call->spec.rows = 1;
  call->spec.url = settled.spec.url.value_or(settled.attempt.url);
  call->spec.cost = setup_.profile->expected_cost(call->request.cost);
  call->continuation = std::move(settled.continuation);
  call->restart(first);
  return call;
}

CallPtr Sender::blank_call() {
  if (spare_.empty()) {
    return std::make_unique<Call>(CallSpec{.caller = setup_.context});
  }
  CallPtr call = std::move(spare_.back());
  spare_.pop_back();
  if (!spare_.empty()) {
    prefetch(spare_.back()->spec);
    prefetch(spare_.back()->request);
    prefetch(spare_.back()->state());
  }
  return call;
}

void Sender::recycle(CallPtr call) {
  if (spare_.size() < kMostSpareCalls) {
    call->request.clear();
    call->attempt.free_memory();
    call->lender.reset();
    call->continuation.reset();
    call->cause.reset();
    spare_.push_back(std::move(call));
  }
}

void Sender::make_ready(Request& request) const {
  if (setup_.config.gzip_requests) {
    compress(request);
  }
  if (setup_.credentials() != nullptr && setup_.credentials()->signs()) {
    request.body_hash = sha256(request.sent_parts());
  }
}

void Sender::post(CallPtr call) {
  if (sampler_.takes_request(*call)) {
    throw StreamEnd{{FailureKind::kClosed, "its first request was only to be shown."}};
  }
  ++open_calls_;
  unsent_.push_back(std::move(call));
}

}  // namespace sluice
