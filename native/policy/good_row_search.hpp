#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "call.hpp"

namespace sluice {

// Rejections from a model that has never scored a row. Halving them all would flood a model that rejects everything,
// so a few single rows go ahead to find one that passes.
class GoodRowSearch {
 public:
  static constexpr std::size_t kRowsToTry = 16;

  struct Row {
    std::uint64_t batch;
    std::size_t row;

    auto operator<=>(const Row&) const = default;
  };

  [[nodiscard]] const std::vector<CallPtr>& rejected() const { return rejected_; }
  [[nodiscard]] std::size_t rows_tried() const { return tried_.size(); }

  void hold(CallPtr call) {
    if (call->spec.rows == 1) {
      tried_.insert({call->spec.batch, call->spec.first_row});
    }
    rejected_.push_back(std::move(call));
  }

  std::vector<CallPtr> release() { return std::exchange(rejected_, {}); }

  // A row to send alone. Bad rows come in runs, so the choices are spread out. Nothing once enough or all were tried.
  std::optional<Row> next() {
    std::size_t total = 0;
    for (const CallPtr& call : rejected_) {
      total += call->spec.rows;
    }
    const std::size_t start = tried_.size() * 7 % kRowsToTry * total / kRowsToTry;
    for (std::size_t step = 0; step < total && tried_.size() < kRowsToTry; ++step) {
      if (const Row row = nth((start + step) % total); tried_.insert(row).second) {
        return row;
      }
    }
    return std::nullopt;
  }

 private:
  [[nodiscard]] Row nth(std::size_t index) const {
    auto call = rejected_.begin();
    for (; index >= (*call)->spec.rows; ++call) {
      index -= (*call)->spec.rows;
    }
    return {(*call)->spec.batch, (*call)->spec.first_row + index};
  }

  std::vector<CallPtr> rejected_;
  std::set<Row> tried_;
};

}  // namespace sluice
