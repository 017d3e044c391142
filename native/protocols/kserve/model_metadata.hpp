#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "codec.hpp"
#include "tensor_spec.hpp"

namespace sluice {

// What an Open Inference Protocol server says about itself and a model. It may say nothing.
struct ModelFacts {
  std::string server;
  bool is_triton = false;
  bool takes_binary = false;
  // KServe's Python server unpacks a binary input value by value, at up to twice the cost of parsing JSON.
  bool reads_json_faster = false;
  // 0 for no limit.
  std::size_t largest_batch = 0;
  std::vector<TensorSpec> inputs;
  std::vector<TensorSpec> outputs;
};

// Asks for the facts, one request after another.
class ModelMetadata {
 public:
  explicit ModelMetadata(const CodecContext& context);

  // Nothing once all is known.
  [[nodiscard]] std::optional<RelativeTarget> next_target() const;
  void accept(const Reply& reply);
  [[nodiscard]] const ModelFacts& facts() const { return facts_; }

 private:
  enum class Step : std::uint8_t { kModel, kServer, kTritonConfig, kDone };

  void read_model(const json::Value& model);
  void read_server(const json::Value& server);
  void read_triton_config(const json::Value& config);

  Step step_;
  ModelFacts facts_;
};

}  // namespace sluice
