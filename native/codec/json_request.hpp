#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "wire.hpp"

namespace sluice {

// KServe does not decode a body whose type has a charset.
inline constexpr std::string_view kJsonHeaders = "Content-Type: application/json\r\n";

// The members of the option `params`, each followed by a comma, to begin an object with. Throws if they are no JSON
// object's, or if one is among the keys that the request has `taken` for itself.
std::string params_members(const wire::ProtocolConfigT& options, std::initializer_list<std::string_view> taken = {});

// What a missing number is written as: the option missingValue, in quotes unless it is JSON already, or else `usual`.
std::string json_missing(const wire::ProtocolConfigT& options, std::string_view usual);

// A request's target, for deriving those of its metadata. The query stays with them, since it may hold a key.
struct Target {
  explicit Target(std::string_view target)
      : path(target.substr(0, target.find('?'))), query(target.substr(path.size())) {}

  [[nodiscard]] std::string with_path(std::string_view other) const { return std::string(other).append(query); }

  std::string_view path;
  std::string_view query;
};

}  // namespace sluice
