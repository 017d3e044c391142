#pragma once

#include <cstddef>
#include <cstdint>

#include "block.hpp"
#include "failure.hpp"
#include "format.hpp"
#include "wire.hpp"

namespace sluice {

// Ends a stream. `row` is an original row of `block`; both are negative where the failure concerns none.
struct StreamEnd {
  Failure failure;
  std::int64_t block = -1;
  std::int32_t row = -1;
  bool blames_row = false;
};

// Applies onError and maxErrorRatio, by throwing StreamEnd.
class BadRowCount {
 public:
  explicit BadRowCount(const wire::StreamConfigT& config)
      : keeps_(config.keep_failed_rows), most_ratio_(config.max_error_ratio) {}

  void on_bad_row(std::uint64_t block, std::size_t original_row, const Failure& failure) const {
    if (!keeps_) {
      throw StreamEnd{failure, static_cast<std::int64_t>(block), static_cast<std::int32_t>(original_row), true};
    }
  }

  // Judges the rows that the task has taken together with these, so that reading ahead does not thin out the bad ones.
  void check_with(const Block& next) const {
    const std::size_t rows = rows_ + next.plan().cached_rows + next.original_rows();
    const std::size_t bad_rows = bad_rows_ + next.failures().size();
    if (rows >= kRowsToJudgeRatio && static_cast<double>(bad_rows) > most_ratio_ * static_cast<double>(rows)) {
      const Failure& last = next.failures().empty() ? last_ : next.failures().rbegin()->second;
      throw StreamEnd{{FailureKind::kErrorRatio,
                       formatted("{} of this task's first {} rows are bad, which is more than maxErrorRatio ({}) "
                                 "allows. Mend the rows, or raise that. The last of them: {}",
                                 bad_rows, rows, most_ratio_, last.message),
                       last.status, last.may_pass}};
    }
  }

  void add(const Block& taken) {
    check_with(taken);
    rows_ += taken.plan().cached_rows + taken.original_rows();
    bad_rows_ += taken.failures().size();
    if (!taken.failures().empty()) {
      last_ = taken.failures().rbegin()->second;
    }
  }

 private:
  // Below this a few bad rows in a run would look like a high share.
  static constexpr std::size_t kRowsToJudgeRatio = 1000;

  bool keeps_;
  double most_ratio_;
  std::size_t rows_ = 0;
  std::size_t bad_rows_ = 0;
  Failure last_;
};

}  // namespace sluice
