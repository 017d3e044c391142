#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <utility>

#include "rounds.hpp"

namespace sluice {

// How many requests are in flight. By Little's law, a server that takes twice its unloaded latency is serving half of
// them, and the window is twice what it serves. Times are in seconds.
class Window {
 public:
  explicit Window(std::size_t most) : most_(static_cast<double>(most)) {}

  // Below 1, requests are spaced out.
  [[nodiscard]] double size() const { return size_; }

  // Without other executors, a queue is its own, and so ends in no timeout.
  void set_alone(bool is_alone) { is_alone_ = is_alone; }

  // At the start, a quick answer shows that about as many are served at once as were in flight with it.
  void on_answer(const Sent& sent, double latency, double timeout) {
    const auto load = static_cast<double>(sent.load);
    quickest_ = std::min(quickest_, quickest_ == kUnknown ? latency / std::max(1.0, load / seats_) : latency);
    if (is_starting_) {
      seats_ = std::max(seats_, std::min(++answers_, load * std::pow(quickest_ / latency, 1.3)));
      // Other executors are starting too, which a first answer cannot show.
      const double safe = std::clamp(0.7 * timeout / latency, 1.5, seats_ < 2 ? kStep / 2 : kStep);
      const double step = is_alone_ && quickest_ > kSlow ? kStepWhenSlow / (sent.rows > 1 ? 3 : 1) : safe;
      size_ = std::min(most_, std::max(size_, seats_ * step));
    }
  }

  // A latency that is measured from few or uneven samples gets the benefit of the doubt, since a queue costs less than
  // an idle seat.
  void on_reading(const Reading& reading, double spread, double timeout) {
    const auto doubt = [&](const Reading& each) { return std::exp(1.5 * spread / std::sqrt(each.samples)); };
    if (base_.samples == 0) {
      is_base_a_guess_ = reading.load > 1.25 * seats_;
      base_ = {reading.latency / std::max(1.0, reading.load / seats_), reading.samples};
      most_served_ = 0;
    } else if (reading.latency * doubt(reading) < base_.latency * doubt(base_)) {
      base_ = reading;
    }
    least_base_ = std::min(least_base_, base_.latency * doubt(base_));
    const double unloaded = base_.latency * doubt(base_) * std::sqrt(doubt(reading));
    const double queue = reading.latency / std::max(unloaded, kJitter);
    const double served = (size_ < 1 ? size_ : reading.load) / std::max(1.0, queue);
    const double gain = is_alone_ ? kGain : std::clamp(timeout / 2 / base_.latency, 1.25, kGain);
    // Each of many executors gains by lengthening their queue, until all time out.
    const bool is_crowded = !is_alone_ && reading.latency > std::max(timeout / 4, kGain * least_base_);
    if (queue >= gain) {
      is_starting_ = false;
      size_ = std::min(size_, std::max(served * gain, is_crowded ? kLeastSize : 1));
      seats_ = served;
    } else {
      size_ = is_crowded && size_ >= 1 ? size_ : std::clamp(served * gain, size_, most_);
      seats_ = is_starting_ ? seats_ : std::max(seats_, served);
    }
    // Either the server has lost seats or it has become slower, and only a round without a queue can tell.
    most_served_ = std::max(most_served_, served);
    if (size_ >= 1 && (is_base_a_guess_ ? queue >= 0.75 * gain : queue >= gain && served < most_served_ / 2)) {
      size_ = seats_ = std::max(1.0, served);
      base_ = {};
      is_starting_ = false;
    }
  }

  void on_timeout(const Sent& sent) {
    cut_to(std::max(is_alone_ ? 1 : kLeastSize, std::min(size_, static_cast<double>(sent.load)) / 2));
  }

  void cut_to(double size) {
    is_starting_ = false;
    size_ = std::min(size_, size);
    seats_ = std::min(seats_, std::max(size_, 1.0));
    most_served_ = 0;
  }

  // Latencies at one batch size say nothing of another. But among executors, new ones would have their queue in them.
  void on_resize() {
    if (is_alone_) {
      least_base_ = quickest_ = kUnknown;
    }
    base_ = {};
  }

 private:
  // The server always has the next request waiting, and the window still fills it if the base is off by half.
  static constexpr double kGain = 2;
  // 2,000 seats are filled in six round trips, and no queue is more than six times what is served.
  static constexpr double kStep = 6;
  // Where a round trip is worth more than a short-lived queue, three of them carry 500 requests.
  static constexpr double kSlow = 0.5;
  static constexpr double kStepWhenSlow = 24;
  // A delay this short is the scheduler's, and no queue.
  static constexpr double kJitter = 0.001;
  // The rest between two requests is bounded by the timeout long before this.
  static constexpr double kLeastSize = 1.0 / 64;
  static constexpr double kUnknown = std::numeric_limits<double>::max();

  double most_;
  bool is_alone_ = false;
  double size_ = 1;
  // How many the server is known to serve at once.
  double seats_ = 1;
  bool is_starting_ = true;
  double answers_ = 0;
  double quickest_ = kUnknown;
  // The latency without a queue, and the most that was served since it was measured.
  Reading base_;
  bool is_base_a_guess_ = false;
  double least_base_ = kUnknown;
  double most_served_ = 0;
};

}  // namespace sluice
