#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sluice::log {

// In the order of wire::Level.
enum class Level : unsigned char { kDebug, kInfo, kWarn, kError };

struct Record {
  Level level = Level::kDebug;
  std::string message;
};

// Any thread may log. A message holds no feature value, no secret and none of a server's text.
void write(Level level, std::string_view message);

// Takes the records that wait for the JVM. The queue is bounded, and a last record counts those that did not fit.
std::vector<Record> drain();

}  // namespace sluice::log
