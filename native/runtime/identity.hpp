#pragma once

#include <string>

#include "wire.hpp"

namespace sluice {

// Streams with equal keys share...

// ...connections and request slots.
std::string service_key(const wire::StreamConfigT& config);

// ...within a service: metadata, the endpoints' health, and tuning.
std::string model_key(const wire::StreamConfigT& config);

// ...within a model: what codecs have learned, the size of replies and the token estimate.
std::string profile_key(const wire::StreamConfigT& config);

}  // namespace sluice
