#include "model.hpp"

#include <algorithm>
#include <array>
#include <format>
#include <sstream>
#include <stdexcept>
#include <utility>

namespace load {

void Settings::set(std::string_view assignment) {
  const std::string_view name = assignment.substr(0, assignment.find('='));
  const std::string value(assignment.substr(std::min(name.size() + 1, assignment.size())));
  const auto number = [&](std::string_view its_name, auto& field) {
    return name == its_name && !(std::istringstream(value) >> field).fail();
  };
  if (name == "certificate") {
    certificate = value;
  } else if (name == "key") {
    key = value;
  } else if (!(number("port", port) || (number("width", width) && width > 0) || number("request_ms", request_ms) ||
               number("row_ms", row_ms) || number("workers", workers) || number("max_in_flight", max_in_flight) ||
               number("fault_ratio", fault_ratio) || number("spread", spread) ||
               number("straggler_ratio", straggler_ratio) || number("refusal_ratio", refusal_ratio) ||
               number("per_second", per_second) || number("padding", padding))) {
    throw std::invalid_argument(std::format("Cannot set '{}'. model.hpp lists the settings.", assignment));
  }
}

bool Model::has_quota() {
  if (settings.per_second == 0) {
    return true;
  }
  const Clock::time_point now = Clock::now();
  const std::chrono::duration<double> passed = now - std::exchange(quota_counted_at_, now);
  quota_used_ = std::max(0.0, quota_used_ - (passed.count() * settings.per_second));
  const bool fits = quota_used_ + 1 <= settings.per_second;
  quota_used_ += fits ? 1 : 0;
  return fits;
}

Outcome Model::admit(std::size_t rows) {
  ++requests_;
  if (rows == 0) {
    return Outcome::kBadRequest;
  }
  if ((settings.max_in_flight != 0 && in_flight_ >= settings.max_in_flight) || !has_quota()) {
    ++rejected_;
    return Outcome::kTooMany;
  }
  if (settings.refusal_ratio > 0 && std::bernoulli_distribution(settings.refusal_ratio)(random_)) {
    ++rejected_;
    return Outcome::kUnavailable;
  }
  if (settings.fault_ratio > 0 && std::bernoulli_distribution(settings.fault_ratio)(random_)) {
    constexpr std::array kFaults{Outcome::kUnavailable, Outcome::kHangUp, Outcome::kTruncate, Outcome::kStall};
    return kFaults.at(faults_++ % kFaults.size());
  }
  rows_ += rows;
  peak_in_flight_ = std::max(peak_in_flight_, ++in_flight_);
  return Outcome::kScores;
}

// A request keeps its worker even if its client gives up, as on a real server.
Clock::time_point Model::ready_at(std::size_t rows, Clock::time_point now) {
  double millis = settings.request_ms + (settings.row_ms * static_cast<double>(rows));
  millis *= settings.spread > 0 ? std::lognormal_distribution(0.0, settings.spread)(random_) : 1;
  millis *= std::bernoulli_distribution(settings.straggler_ratio)(random_) ? 30 : 1;
  const auto cost = std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double, std::milli>(millis));
  if (settings.workers == 0) {
    return now + cost;
  }
  free_at_.resize(settings.workers);
  Clock::time_point& worker = *std::ranges::min_element(free_at_);
  worker = std::max(worker, now) + cost;
  return worker;
}

std::string Model::stats() const {
  return std::format(R"({{"requests": {}, "rows": {}, "rejected": {}, "faults": {}, "peak_in_flight": {}}})", requests_,
                     rows_, rejected_, faults_, peak_in_flight_);
}

}  // namespace load
