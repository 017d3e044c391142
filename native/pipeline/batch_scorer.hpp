#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "batch.hpp"
#include "codec.hpp"
#include "failure_messages.hpp"
#include "good_row_search.hpp"
#include "service.hpp"
#include "stream_context.hpp"

namespace sluice {

// Ends a stream. `row` is an original row of `batch`; both are negative where the failure concerns none.
struct StreamEnd {
  Failure failure;
  std::int64_t batch = -1;
  std::int32_t row = -1;
  bool blames_row = false;
};

// Turns a stream's batches into calls, and the calls that come back into scores, smaller calls or bad rows. It runs on
// the task thread, and throws StreamEnd or StreamError.
class BatchScorer {
 public:
  // All arguments must outlive it.
  BatchScorer(const wire::StreamConfigT& config, Codec& codec, std::span<const Field> outputs, Service& service,
              std::shared_ptr<StreamContext> context);

  // Submitted and not yet consumed, by id.
  std::map<std::uint64_t, Batch>& batches() { return batches_; }
  [[nodiscard]] std::size_t open_calls() const { return open_calls_; }
  // The largest body that may be sent.
  [[nodiscard]] std::size_t body_cap() const;

  // Whether the codec has all the metadata that it wants. Asks for it if not.
  bool prepare(TimePoint now);

  // Returns the bytes of its requests, and of those the ones that are not borrowed from the batch.
  struct Encoded {
    std::size_t body_bytes = 0;
    std::size_t owned_bytes = 0;
  };
  Encoded start(Batch& batch);

  void receive(CallPtr call, TimePoint now);

  // Call it when nothing more has come back. True if more rows are needed to judge a model that has scored none.
  bool search(bool has_input);

 private:
  void accept(const Call& call, TimePoint now);
  void settle_unscored(const Call& call, Batch& batch, const RowSink& reply, TimePoint now);
  void react_to_rejection(CallPtr call);
  // The new calls start in `state`, and may have a `cause` from the call whose rows they take over.
  void send(Batch& batch, Range rows, Purpose purpose, const CallState& state = {},
            const std::shared_ptr<const Cause>& cause = nullptr);
  void halve(const Call& call);
  void post(CallPtr call);
  void remember_good_row(const Batch& batch, Range rows);
  void fail_row(Batch& batch, std::size_t row, Failure failure);
  void count_bad_row(const Batch& batch, std::size_t original_row, const Failure& failure);
  void check_error_ratio() const;
  [[nodiscard]] StreamEnd end_at(const Call& call, Failure failure) const;

  const wire::StreamConfigT& config_;
  Codec& codec_;
  std::span<const Field> outputs_;
  Service& service_;
  std::shared_ptr<StreamContext> context_;
  Model& model_;
  RequestProfile& profile_;
  FailureMessages messages_;
  GoodRowSearch search_;
  std::map<std::uint64_t, Batch> batches_;
  std::size_t open_calls_ = 0;
  Encoded encoded_;
  bool is_prepared_ = false;
  bool has_scored_ = false;
  std::size_t rows_ = 0;
  std::size_t bad_rows_ = 0;
  Failure last_bad_row_;
};

}  // namespace sluice
