#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <utility>

#include "block.hpp"
#include "codec.hpp"
#include "stream_setup.hpp"

namespace sluice {

// How large a stream's requests may be. The options, the tuner, the protocol and the model's refusals meet here.
class RequestSize {
 public:
  RequestSize(const StreamSetup& setup, const Codec& codec)
      : config_(setup.config), prices_(setup.context->settings().prices), model_(*setup.model), codec_(codec) {}

  // 0 where the user or the protocol has fixed the size.
  [[nodiscard]] std::size_t tuned_rows() const {
    return config_.batch_size == 0 && codec_.max_rows() > 1 ? model_.batch_rows.load(std::memory_order_relaxed) : 0;
  }

  // To read for one request. Rows that are sorted into groups make as many requests as they must.
  [[nodiscard]] std::size_t rows(std::size_t tuned_rows) const {
    std::size_t rows = std::max<std::size_t>({config_.batch_size, tuned_rows, 1});
    rows = codec_.grouping_column() ? rows : std::clamp<std::size_t>(codec_.max_rows(), 1, rows);
    // A request's rows arrive all at once, so they are a small part of a second's.
    const double allowed = config_.max_rows_per_second / (config_.batch_size == 0 ? 10 : 1);
    return allowed > 0 ? static_cast<std::size_t>(std::clamp(allowed, 1.0, static_cast<double>(rows))) : rows;
  }

  // The codec may have learned more since the block was read.
  [[nodiscard]] std::size_t most_rows(const Block& block) const {
    return std::clamp<std::size_t>(codec_.max_rows(), 1, block.plan().request_rows);
  }

  [[nodiscard]] std::size_t body_cap() const {
    return std::min<std::size_t>(config_.max_batch_bytes, model_.body_limit.bytes());
  }

  // Its size against body_cap(), which is more than its bytes if it would reserve too much of a budget.
  [[nodiscard]] std::size_t weight_of(const Request& request) const {
    const double input = request.most_cost.input;
    const double share = std::max(config_.budget_tokens > 0 ? input / config_.budget_tokens : 0,
                                  config_.budget_cost > 0 ? input * prices_.input / config_.budget_cost : 0);
    return std::max(request.batch_bytes(), static_cast<std::size_t>(std::min(share, 1.0) * kLeastRequestsInBudget *
                                                                    static_cast<double>(body_cap())));
  }

  void on_passed(const Request& request) { model_.body_limit.on_passed(request.batch_bytes()); }

  // Where all of a request's rows passed in smaller ones, its size was at fault.
  void on_settled(Block& block) {
    std::optional<Block::Split> smallest;
    for (const Block::Split& split : std::exchange(block.splits, {})) {
      if (!block.has_failure(split.rows) && (!smallest || split.body_bytes < smallest->body_bytes)) {
        smallest = split;
      }
    }
    if (smallest) {
      model_.body_limit.on_too_large(smallest->body_bytes, smallest->may_be_load);
    }
  }

 private:
  // A request reserves several times what it will cost, and must still fit when little of its budget is left.
  static constexpr double kLeastRequestsInBudget = 32;

  const wire::StreamConfigT& config_;
  const Prices& prices_;
  Model& model_;
  const Codec& codec_;
};

}  // namespace sluice
