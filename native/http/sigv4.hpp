#pragma once

// AWS's Signature Version 4.

#include <span>
#include <string>
#include <string_view>

#include "clock.hpp"
#include "exchange.hpp"

namespace sluice {

// Of the parts in a row, in hex.
std::string sha256(std::span<const std::string_view> parts);

// A request as it is sent.
struct Signable {
  std::string_view method;
  // The path and the query.
  std::string_view target;
  // With Host and X-Amz-Date.
  Headers headers;
  std::string_view body_hash;
};

// The value of its Authorization header. `scope` is "REGION/SERVICE".
std::string aws_authorization(const Signable& request, const AwsKey& key, std::string_view scope);

// Sets the signed headers of an exchange whose request has its body_hash, with the credentials as they are now.
void sign(Exchange& exchange, std::string_view scope, WallTime now);

}  // namespace sluice
