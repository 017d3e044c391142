#pragma once

#include <string>

#include "message.hpp"

namespace sluice {

// An AWS error's status says little: throttling may be a 400, and whatever a model's container answers is a 424. This
// turns such an error into the reply that it stands for, which then gets any reply's treatment. It gives the error as
// it came, such as "400 ThrottlingException", and nothing for another reply.
std::string translate_aws_error(Reply& reply);

}  // namespace sluice
