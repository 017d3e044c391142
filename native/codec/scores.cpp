#include "scores.hpp"

#include <fmt/format.h>

#include "failure.hpp"

namespace sluice {

void refuse_score(Type wanted) {
  throw StreamError(FailureKind::kReply,
                    fmt::format("the reply holds a value that would change as a {}. Score a DataFrame with an "
                                "outputType that fits it.",
                                name_of(wanted)));
}

Range chosen_values(std::size_t width, const Field& output, const wire::ProtocolConfigT& options) {
  if (options.output_width != 0 && width != options.output_width) {
    throw StreamError(FailureKind::kReply, fmt::format("the reply holds {} values a row, but outputWidth is {}.", width,
                                                       options.output_width));
  }
  if (output.list) {
    return {0, width};
  }
  if (options.output_index < 0 && width != 1) {
    throw StreamError(FailureKind::kReply,
                      fmt::format("the reply holds {} values a row. Take one with outputIndex, or all with an array as "
                                  "outputType.",
                                  width));
  }
  const std::size_t index = options.output_index < 0 ? 0 : static_cast<std::size_t>(options.output_index);
  if (index >= width) {
    throw StreamError(
        FailureKind::kReply,
        fmt::format("outputIndex is {} and counts from 0, but the reply holds {} values a row.", index, width));
  }
  return {index, index + 1};
}

}  // namespace sluice
