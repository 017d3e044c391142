#pragma once

// Many services send an error under a status that says something else: a rate limit as a 403, or anything as a 200.

#include <optional>

#include "error_table.hpp"

namespace sluice {

// The status that the reply stands for, where that is not its own. Of the errors inside a success, this reads only
// those that concern the service, and that `is_data` does not claim. The codec makes any other its row's error.
std::optional<unsigned> status_meant_by(const Reply& reply, const ErrorTable& table);

}  // namespace sluice
