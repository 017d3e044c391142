#pragma once

#include <cstddef>
#include <cstdint>

#include "failure.hpp"
#include "format.hpp"
#include "wire.hpp"

namespace sluice {

// Ends a stream. `row` is an original row of `batch`; both are negative where the failure concerns none.
struct StreamEnd {
  Failure failure;
  std::int64_t batch = -1;
  std::int32_t row = -1;
  bool blames_row = false;
};

// Applies onError and maxErrorRatio, by throwing StreamEnd.
class BadRowCount {
 public:
  explicit BadRowCount(const wire::StreamConfigT& config)
      : keeps_(config.keep_failed_rows), most_ratio_(config.max_error_ratio) {}

  void add_rows(std::size_t rows) {
    rows_ += rows;
    check_ratio();
  }

  void add_bad_row(std::uint64_t batch, std::size_t original_row, const Failure& failure) {
    if (!keeps_) {
      throw StreamEnd{failure, static_cast<std::int64_t>(batch), static_cast<std::int32_t>(original_row), true};
    }
    ++bad_rows_;
    last_ = failure;
    check_ratio();
  }

 private:
  // Below this a few bad rows in a run would look like a high share.
  static constexpr std::size_t kRowsToJudgeRatio = 1000;

  void check_ratio() const {
    if (rows_ >= kRowsToJudgeRatio && static_cast<double>(bad_rows_) > most_ratio_ * static_cast<double>(rows_)) {
      throw StreamEnd{{FailureKind::kErrorRatio,
                       formatted("{} of this task's first {} rows are bad, which is more than maxErrorRatio ({}) "
                                 "allows. Mend the rows, or raise that. The last of them: {}",
                                 bad_rows_, rows_, most_ratio_, last_.message),
                       last_.status}};
    }
  }

  bool keeps_;
  double most_ratio_;
  std::size_t rows_ = 0;
  std::size_t bad_rows_ = 0;
  Failure last_;
};

}  // namespace sluice
