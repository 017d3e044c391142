#include "model_metadata.hpp"

#include <algorithm>

#include "number_text.hpp"

namespace sluice {
namespace {

constexpr const char* kModels = "/v2/models/";
constexpr const char* kVerb = "/infer";

std::vector<TensorSpec> read_specs(const json::Value& tensors) {
  std::vector<TensorSpec> specs;
  for (const json::Value& tensor : tensors) {
    if (!tensor["name"].text().empty()) {
      specs.push_back(read_tensor_spec(tensor));
    }
  }
  return specs;
}

// KServe has taken binary tensors since 0.14, without listing the extension.
bool is_kserve_with_binary(std::string_view name, std::string_view version) {
  const std::string_view release = version.substr(0, version.find('.', 2));
  return name == "kserve" && !release.empty() &&
         (!release.starts_with("0.") || parse_as<int>(release.substr(2)).value_or(0) >= 14);
}

}  // namespace

ModelMetadata::ModelMetadata(const CodecContext& context)
    : step_(context.paths_match(kModels, kVerb) ? Step::kModel : Step::kDone) {}

std::optional<RelativeTarget> ModelMetadata::next_target() const {
  switch (step_) {
    case Step::kModel:
      return RelativeTarget{.cut_from = kVerb};
    case Step::kServer:
      return RelativeTarget{.cut_from = kModels, .path_suffix = "/v2"};
    case Step::kTritonConfig:
      return RelativeTarget{.cut_from = kVerb, .path_suffix = "/config"};
    default:
      return std::nullopt;
  }
}

void ModelMetadata::accept(const Reply& reply) {
  const json::Document document(reply.ok() ? std::string_view(reply.body) : "null");
  if (step_ == Step::kModel) {
    read_model(document.root());
    step_ = Step::kServer;
  } else if (step_ == Step::kServer) {
    read_server(document.root());
    // A gateway may pass on a model's routes and not the server's.
    const bool may_be_triton = facts_.is_triton || facts_.server.empty();
    step_ = may_be_triton && !facts_.inputs.empty() ? Step::kTritonConfig : Step::kDone;
  } else {
    read_triton_config(document.root());
    step_ = Step::kDone;
  }
}

void ModelMetadata::read_model(const json::Value& model) {
  facts_.inputs = read_specs(model["inputs"]);
  facts_.outputs = read_specs(model["outputs"]);
}

void ModelMetadata::read_server(const json::Value& server) {
  const std::string_view name = server["name"].text();
  const std::string_view version = server["version"].text();
  facts_.server = name.empty() ? "" : std::string(name).append(" ").append(version);
  facts_.is_triton = name == "triton";
  facts_.takes_binary = facts_.reads_json_faster = is_kserve_with_binary(name, version);
  for (const json::Value& extension : server["extensions"]) {
    facts_.takes_binary |= extension.text() == "binary_tensor_data";
  }
}

void ModelMetadata::read_triton_config(const json::Value& config) {
  const std::optional<std::size_t> largest = parse_as<std::size_t>(config["max_batch_size"].text());
  if (!largest) {
    return;
  }
  facts_.is_triton = facts_.takes_binary = true;
  facts_.largest_batch = *largest;
  for (const json::Value& input : config["input"]) {
    const auto spec = std::ranges::find(facts_.inputs, input["name"].text(), &TensorSpec::name);
    if (spec != facts_.inputs.end()) {
      spec->is_optional = input["optional"].text() == "true";
    }
  }
}

}  // namespace sluice
