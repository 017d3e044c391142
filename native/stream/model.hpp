#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "adaptations.hpp"
#include "body_limit.hpp"
#include "clock.hpp"
#include "message.hpp"
#include "stream_context.hpp"
#include "token_estimate.hpp"
#include "wire.hpp"

namespace sluice {

// What streams with the same columns and options have learned of a model. Any thread may use it.
class RequestProfile {
 public:
  [[nodiscard]] Tokens expected_cost(Tokens guess) const {
    if (guess.total() == 0) {
      return {};
    }
    const std::scoped_lock lock(mutex_);
    return tokens_.of(guess);
  }

  void learn_cost(Tokens guess, Tokens used) {
    const std::scoped_lock lock(mutex_);
    tokens_.learn(guess, used);
  }

  // Whether a request of this query has passed. The latest queries are remembered.
  std::shared_ptr<std::atomic<bool>> success_of(std::int64_t query) {
    constexpr std::size_t kMostQueries = 64;
    const std::scoped_lock lock(mutex_);
    const auto known = std::ranges::find(queries_, query, &Query::first);
    if (known != queries_.end() && query != 0) {
      return known->second;
    }
    if (queries_.size() == kMostQueries) {
      queries_.pop_front();
    }
    return queries_.emplace_back(query, std::make_shared<std::atomic<bool>>(false)).second;
  }

  const std::shared_ptr<Adaptations> adaptations = std::make_shared<Adaptations>();

  // Bytes for each row; 0 until the first reply.
  std::atomic<double> row_reply = 0;
  std::atomic<bool> has_scored = false;

 private:
  using Query = std::pair<std::int64_t, std::shared_ptr<std::atomic<bool>>>;

  mutable std::mutex mutex_;
  TokenEstimate tokens_;
  std::deque<Query> queries_;
};

// What all the streams to one model share. Any thread may use it.
class Model : public ModelStatus {
 public:
  // What a stream should do about a piece of metadata: use `reply`, fetch it, or else wait for another stream.
  struct Metadata {
    std::shared_ptr<const Reply> reply;
    bool should_fetch = false;
  };

  explicit Model(const wire::ServiceConfigT& config);

  Metadata metadata(const RelativeTarget& target, TimePoint now);
  void remember_metadata(const RelativeTarget& target, Reply reply);
  // After a failure, whose cause may be that the model was replaced.
  void forget_metadata();

  std::shared_ptr<RequestProfile> profile(const std::string& key);

  BodyLimit body_limit;

 private:
  struct Entry {
    std::shared_ptr<const Reply> reply;
    TimePoint asked_at = kLongAgo;
  };

  std::mutex mutex_;
  std::map<RelativeTarget, Entry> metadata_;
  std::map<std::string, std::shared_ptr<RequestProfile>> profiles_;
};

}  // namespace sluice
