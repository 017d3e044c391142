#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <utility>

#include "bad_row_count.hpp"
#include "batch.hpp"
#include "codec.hpp"
#include "failure_messages.hpp"
#include "missing_rows.hpp"
#include "row_details.hpp"
#include "sampler.hpp"
#include "service.hpp"
#include "stream_context.hpp"
#include "token_meter.hpp"

namespace sluice {

// Turns a stream's batches into calls, and the calls that come back into scores, smaller calls or bad rows. It runs on
// the task thread, and throws StreamEnd or StreamError.
class BatchScorer {
 public:
  // All arguments must outlive it.
  BatchScorer(const wire::StreamConfigT& config, Codec& codec, std::span<const Field> outputs, Service& service,
              std::shared_ptr<StreamContext> context, Sampler& sampler);

  // Submitted and not yet consumed, by id.
  std::map<std::uint64_t, Batch>& batches() { return batches_; }
  [[nodiscard]] std::size_t open_calls() const { return open_calls_; }
  // The largest body that may be sent.
  [[nodiscard]] std::size_t body_cap() const;

  [[nodiscard]] Tokens used_tokens() const { return meter_.total(); }
  // For a settled batch, once. Nothing without the option.
  std::optional<ColumnBuilder> take_details(const Batch& batch);

  // Whether the codec has all the metadata that it wants. Asks for it if not.
  bool prepare(TimePoint now);

  // Returns the bytes of its requests, and of those the ones that are not borrowed from the batch.
  struct Encoded {
    std::size_t body_bytes = 0;
    std::size_t owned_bytes = 0;
  };
  Encoded start(Batch& batch, const wire::Batch& description);

  // Gives the batch if it has got scores.
  const Batch* receive(CallPtr call, TimePoint now);

  // Forgets a settled batch, which the task takes.
  void retire(const Batch& batch);

 private:
  static Range rows_of(const Call& call) { return {call.spec.first_row, call.spec.first_row + call.spec.rows}; }

  void accept(Call& call, Batch& batch, TimePoint now);
  // True if the reply meets retryWhen, which settles what becomes of its rows. Throws if it meets errorWhen.
  bool is_pending(const Call& call, Batch& batch, TimePoint now);
  void count_usage(const Usage& stated, const Call& call, const Batch& batch);
  void take_scores(const Call& call, Batch& batch, RowSink& reply, TimePoint now);
  void react_to_failure(const Call& call, Batch& batch);
  [[nodiscard]] bool can_wait_to_split(const Call& call) const;
  void split_the_earliest();
  void doubt_the_scorer(const Call& unexplained);
  void send_sample(const Call& call);
  // Unlike halve(), it holds nothing against the request's size.
  void send_halves(const Call& call, const Failure* failure);
  void learn_body_limit(Batch& batch);

  void send(Batch& batch, Range rows, Purpose purpose, const CallState& state = {},
            const std::shared_ptr<const Cause>& cause = nullptr);
  // Sends some of a call's rows in new calls. Where they may not be sent again, they get `failure` or the call's own.
  void send_again(const Call& call, Range rows, const CallEvent& how, const Failure* failure = nullptr,
                  Purpose purpose = Purpose::kSplit);
  void halve(const Call& call, const Failure* failure = nullptr);
  // Its size against body_cap(), which is more than its bytes if it would reserve too much of a budget.
  [[nodiscard]] std::size_t weight_of(const Request& request) const;
  // Does once, and on this thread, the work on a body that all its attempts need.
  void make_ready(Request& request) const;
  void post(CallPtr call);
  void fail_rows(Batch& batch, Range rows, const Failure& failure);
  [[nodiscard]] StreamEnd end_at(const Call& call, Failure failure) const;

  const wire::StreamConfigT& config_;
  Codec& codec_;
  std::span<const Field> outputs_;
  Service& service_;
  std::shared_ptr<StreamContext> context_;
  Sampler& sampler_;
  Model& model_;
  RequestProfile& profile_;
  FailureMessages messages_;
  MissingRows missing_rows_;
  BadRowCount bad_rows_;
  std::map<std::uint64_t, Batch> batches_;
  std::map<std::uint64_t, RowDetails> details_;
  // By their batch and first row.
  std::map<std::pair<std::uint64_t, std::size_t>, CallPtr> unsplit_;
  TokenMeter meter_;
  std::size_t open_calls_ = 0;
  Encoded encoded_;
  bool is_prepared_ = false;
  // From the start, and not because of what some rows hold.
  bool sends_single_rows_ = false;
  bool has_scored_ = false;
  bool has_warned_ = false;
};

}  // namespace sluice
