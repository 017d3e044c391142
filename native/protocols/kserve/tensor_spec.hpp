#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "codec.hpp"
#include "datatype.hpp"
#include "json_document.hpp"

namespace sluice {

// What is known of one of a model's tensors.
struct TensorSpec {
  std::string name;
  std::optional<Datatype> type;
  // With the batch's dimension, if it has one; -1 is any length. Empty if unknown.
  std::vector<std::int64_t> shape;
  bool is_optional = false;
  // What its texts stand for, as MLServer marks them.
  std::string content_type;

  // As the option inputTensors spells it.
  [[nodiscard]] std::string text() const;
};

// Reads a tensor as metadata and replies list it. What is absent or malformed stays unknown.
TensorSpec read_tensor_spec(const json::Value& tensor);

// One of a request's inputs, and the columns that fill it.
struct InputPlan {
  TensorSpec spec;
  std::vector<std::size_t> columns;
};

// Matches columns with the inputs that the option inputTensors or else the model's metadata lists. Where neither lists
// any, the columns decide. Throws StreamError if they do not fit.
std::vector<InputPlan> plan_inputs(const CodecContext& context, std::span<const TensorSpec> metadata);

}  // namespace sluice
