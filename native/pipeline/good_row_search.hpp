#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "call.hpp"
#include "column.hpp"

namespace sluice {

// Failures from a model that has never scored a row, so that nothing shows whose fault they are. Halving them all would
// flood a model that is starting, so they wait while one row at a time goes ahead.
class GoodRowSearch {
 public:
  // Some of the rows of a call that failed.
  struct Held {
    std::shared_ptr<const Call> call;
    Range rows;
  };

  [[nodiscard]] const std::vector<Held>& held() const { return held_; }
  [[nodiscard]] unsigned tries() const { return tries_; }
  // The last call to fail.
  [[nodiscard]] const Call& latest() const { return *latest_; }

  void hold(std::shared_ptr<const Call> call) {
    const Range rows{call->spec.first_row, call->spec.first_row + call->spec.rows};
    latest_ = call;
    held_.push_back({std::move(call), rows});
  }

  std::vector<Held> release() {
    latest_.reset();
    return std::exchange(held_, {});
  }

  // Whether all its rows have gone ahead, and are too few to stand for the partition.
  [[nodiscard]] bool needs_rows() const {
    return held_.size() < kEnoughRows && std::ranges::all_of(held_, [](const Held& each) { return was_tried(each); });
  }

  // Takes out a row to send alone. Bad rows come in runs, so it is the middle one of the most rows.
  Held take_next() {
    ++tries_;
    const auto chosen = std::ranges::max_element(
        held_, {}, [](const Held& each) { return std::pair(!was_tried(each), each.rows.size()); });
    const Held from = std::move(*chosen);
    held_.erase(chosen);
    const std::size_t middle = from.rows.begin + (from.rows.size() / 2);
    for (const Range rest : {Range{from.rows.begin, middle}, Range{middle + 1, from.rows.end}}) {
      if (rest.size() > 0) {
        held_.push_back({from.call, rest});
      }
    }
    return {from.call, {middle, middle + 1}};
  }

 private:
  static constexpr std::size_t kEnoughRows = 16;

  static bool was_tried(const Held& held) { return held.call->spec.purpose == Purpose::kSearch; }

  std::vector<Held> held_;
  std::shared_ptr<const Call> latest_;
  unsigned tries_ = 0;
};

}  // namespace sluice
