#pragma once

#include <string>

namespace sluice {

// False for loopback, private, link-local and all other addresses with a special use, and for what is no address.
bool is_public_address(const std::string& ip);

}  // namespace sluice
