#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "clock.hpp"
#include "column_builder.hpp"
#include "failure.hpp"
#include "message.hpp"
#include "wire.hpp"

namespace sluice {

// A request that a reply calls for, such as that for the next page or a poll. It is for all of the reply's rows.
struct FollowUp {
  // Its body cannot be borrowed.
  Request request;
  Duration delay{};
  // What the codec wants to have again with each later reply for these rows.
  std::string kept;
  // The server has begun a job for these rows, which it must not be given again.
  bool is_poll = false;
  // The same is asked at another URL, so the rows are no nearer to their answer.
  bool is_redirect = false;
};

// The request that a reply answers.
struct Asked {
  const Request* request = nullptr;
  // The one that was chosen for it, and where a redirect has led from there, if anywhere.
  const wire::UrlT* url = nullptr;
  std::string_view moved_target;
  // Its rows may be sent again in smaller requests.
  bool may_be_halved = false;
};

// Takes what a reply holds for each of its rows, in their order: a value in every column, an error, or a retry.
class RowSink {
 public:
  struct Unscored {
    StreamError error;
    bool should_retry = false;
    bool only_once = false;
  };

  // `outputs` must outlive it, and the columns that it gives away.
  explicit RowSink(std::span<const Field> outputs) : outputs_(outputs), columns_(outputs.begin(), outputs.end()) {}

  // Readies it for another reply.
  void restart(std::span<const std::string> kept = {}, const Asked& asked = {}) {
    std::ranges::for_each(columns_, &ColumnBuilder::clear);
    if (columns_.empty()) {
      columns_ = std::vector<ColumnBuilder>(outputs_.begin(), outputs_.end());
    }
    unscored_.clear();
    nulls_.clear();
    follow_up_.reset();
    kept_ = kept;
    asked_ = asked;
  }

  // Scores are mostly as large as the last ones, and smaller than the reply that they are read from.
  void expect_scores_in(const Reply& reply) {
    columns_.front().reserve(std::min(last_taken_bytes_, reply.body.size()));
  }

  std::span<ColumnBuilder> columns() { return columns_; }

  // The next row is a bad row.
  void fail(const StreamError& error) { skip({error, false}); }
  // The next row is sent again, a few times at most, and then has this error.
  void retry(const StreamError& error) { skip({error, true}); }
  // The same for a row that is paid for each time.
  void retry_once(const StreamError& error) { skip({error, true, true}); }
  // The next row has no score, and no error either.
  void leave_null() {
    null_at(columns_.front().rows());
    std::ranges::for_each(columns_, &ColumnBuilder::push_null);
  }

  // In place of settling the rows. The request passes the same limits as any other, and is retried by itself.
  void follow_up(FollowUp next) { follow_up_ = std::move(next); }
  // One text for each follow-up that has led to this reply, in order.
  [[nodiscard]] std::span<const std::string> kept() const { return kept_; }
  [[nodiscard]] const Asked& asked() const { return asked_; }

  // The same as `fail` and `retry` for any row, before or after its values are appended. A row keeps its first error.
  void fail_at(std::size_t row, const StreamError& error) { unscored_.emplace(row, Unscored{error, false}); }
  void retry_at(std::size_t row, const StreamError& error) { unscored_.insert_or_assign(row, Unscored{error, true}); }
  // For a row whose values are null: its struct is null too, and not only each member.
  void null_at(std::size_t row) { nulls_.push_back(row); }

  // Fills one column by calling `append(row)` for each row. What that throws about the reply is that row's error.
  template <typename Append>
  void fill(ColumnBuilder& out, std::size_t rows, const Append& append) {
    for (std::size_t row = 0; row < rows; ++row) {
      try {
        append(row);
      } catch (const ScoresTooLarge&) {
        throw;
      } catch (const StreamError& error) {
        if (error.kind() != FailureKind::kReply) {
          throw;
        }
        out.truncate(row);
        out.push_null();
        fail_at(row, error);
      }
    }
  }

  // By their place in the request. Their values mean nothing.
  [[nodiscard]] const std::map<std::size_t, Unscored>& unscored() const { return unscored_; }
  [[nodiscard]] const std::vector<std::size_t>& nulls() const { return nulls_; }

  std::vector<ColumnBuilder> take_columns() {
    last_taken_bytes_ = columns_.front().bytes();
    return std::exchange(columns_, {});
  }

  std::optional<FollowUp>& next_request() { return follow_up_; }

 private:
  void skip(const Unscored& why) {
    unscored_.emplace(columns_.front().rows(), why);
    std::ranges::for_each(columns_, &ColumnBuilder::push_null);
  }

  std::span<const Field> outputs_;
  std::vector<ColumnBuilder> columns_;
  std::map<std::size_t, Unscored> unscored_;
  std::vector<std::size_t> nulls_;
  std::optional<FollowUp> follow_up_;
  std::span<const std::string> kept_;
  Asked asked_;
  std::size_t last_taken_bytes_ = 0;
};

}  // namespace sluice
