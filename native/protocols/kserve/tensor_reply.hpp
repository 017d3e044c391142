#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "codec.hpp"
#include "tensor_spec.hpp"

namespace sluice {

// How many of a body's bytes are JSON, where binary tensors follow.
inline constexpr std::string_view kJsonLengthHeader = "Inference-Header-Content-Length";

// Appends `rows` rows to each output from an Open Inference Protocol reply, whose tensors may each be JSON or binary.
// Returns all the tensors that it lists.
std::vector<TensorSpec> read_tensor_reply(const Reply& reply, std::size_t rows, const CodecContext& context,
                                          RowSink& sink);

}  // namespace sluice
