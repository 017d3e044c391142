#pragma once

// The options retryWhen and errorWhen.

#include <optional>
#include <string>

#include "message.hpp"
#include "wire.hpp"

namespace sluice {

struct MetCondition {
  bool asks_again = false;
  // As the user wrote it.
  std::string text;
};

// The first that a 2xx reply meets. Those of retryWhen go first, and a reply that is not JSON meets none.
std::optional<MetCondition> condition_met_by(const Reply& reply, const wire::ProtocolConfigT& options);

}  // namespace sluice
