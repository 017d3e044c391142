#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "codec.hpp"

namespace sluice {

struct Protocol {
  std::string_view name;
  CodecFactory* make;
};

std::span<const Protocol> protocols();

// Makes the codec that `context.options.name` names.
std::unique_ptr<Codec> make_codec(const CodecContext& context);

// The errors and quotas that any protocol may meet. A codec's own rules go before them.
ErrorTable common_errors();

}  // namespace sluice
