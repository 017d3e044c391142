#pragma once

#include "call_spec.hpp"

namespace sluice {

class AnyCaller final : public Caller {
 public:
  AnyCaller()
      : Caller({.request_timeout = std::chrono::seconds(60),
                .retry_deadline = std::chrono::seconds(300),
                .startup_timeout = std::chrono::seconds(20)}) {}
  [[nodiscard]] std::shared_ptr<const Request> known_good() const override { return nullptr; }
  [[nodiscard]] bool has_known_good() const override { return false; }
};

}  // namespace sluice
