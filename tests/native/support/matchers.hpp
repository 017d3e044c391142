#pragma once

#include <gmock/gmock.h>

#include <string>

namespace sluice::testing {

// A row's error as `Harness::decode` writes it, with both texts in it.
inline auto failed(const std::string& why, const std::string& said = "") {
  return ::testing::AllOf(::testing::StartsWith("<failed: "), ::testing::HasSubstr(why), ::testing::HasSubstr(said));
}

}  // namespace sluice::testing
