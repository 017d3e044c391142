#pragma once

#include "call_spec.hpp"

namespace sluice {

class AnyCaller final : public Caller {
 public:
  AnyCaller()
      : Caller({.request_timeout = std::chrono::seconds(60),
                .retry_deadline = std::chrono::seconds(300),
                .startup_timeout = std::chrono::seconds(20)}) {}
  [[nodiscard]] bool has_scored() const override { return false; }
  [[nodiscard]] bool has_query_scored() const override { return false; }
  void note_success() override {}
  void ask_for_requests(std::size_t /*requests*/) override {}
};

}  // namespace sluice
