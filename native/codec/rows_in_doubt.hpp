#pragma once

#include <cstdint>
#include <string>

#include "failure.hpp"

namespace sluice {

// A reply that is sound, but does not show which result is for which row. Smaller requests do, so it always halves.
class RowsInDoubt : public StreamError {
 public:
  // Whether later requests should be small too. Where a large reply is what ends the doubt, they must not be.
  enum class Later : std::uint8_t { kSmaller, kAnySize };

  RowsInDoubt(const std::string& message, Later later) : StreamError(FailureKind::kReply, message), later_(later) {}

  [[nodiscard]] Later later() const { return later_; }

 private:
  Later later_;
};

}  // namespace sluice
