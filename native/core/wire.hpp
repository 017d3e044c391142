#pragma once

#include "sluice_generated.h"  // IWYU pragma: export

namespace sluice {
namespace wire = internal::wire;
}  // namespace sluice
