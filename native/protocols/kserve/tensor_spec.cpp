#include "tensor_spec.hpp"

#include <fmt/ranges.h>
#include <numeric>

#include "failure.hpp"
#include "format.hpp"
#include "number_text.hpp"
#include "scores.hpp"
#include "text_rows.hpp"

namespace sluice {
namespace {

std::vector<TensorSpec> with_overrides(const wire::ProtocolConfigT& options, std::span<const TensorSpec> metadata) {
  if (options.input_tensors.empty()) {
    return {metadata.begin(), metadata.end()};
  }
  std::vector<TensorSpec> specs;
  for (const auto& given : options.input_tensors) {
    const auto known = std::ranges::find(metadata, given->name, &TensorSpec::name);
    TensorSpec& spec = specs.emplace_back(known != metadata.end() ? *known : TensorSpec{.name = given->name});
    spec.type = given->datatype.empty() ? spec.type : datatype_named(given->datatype);
    spec.shape = given->shape.empty() ? spec.shape : given->shape;
    spec.is_optional = false;
  }
  return specs;
}

std::vector<InputPlan> all_in_one(const TensorSpec& spec, std::span<const Field> inputs) {
  InputPlan plan{.spec = spec, .columns = std::vector<std::size_t>(inputs.size())};
  std::iota(plan.columns.begin(), plan.columns.end(), 0);
  return {plan};
}

std::vector<InputPlan> plan_from_columns(const CodecContext& context) {
  const std::span<const Field> inputs = context.inputs;
  const bool is_matrix = inputs.size() == 1 || (are_numbers(inputs) && std::ranges::none_of(inputs, &Field::is_list));
  const RowFormat format = context.options.row_format;
  if (format == RowFormat::Array || (format == RowFormat::Auto && is_matrix)) {
    return all_in_one({.name = "input-0"}, inputs);
  }
  std::vector<InputPlan> plans;
  plans.reserve(inputs.size());
  for (std::size_t c = 0; c < inputs.size(); ++c) {
    plans.push_back({.spec = {.name = inputs[c].name}, .columns = {c}});
  }
  return plans;
}

std::vector<InputPlan> match_by_name(std::span<const TensorSpec> specs, std::span<const Field> inputs) {
  std::vector<InputPlan> plans;
  std::vector<std::string_view> all;
  std::vector<std::string_view> unfilled;
  std::vector<bool> used(inputs.size());
  for (const TensorSpec& spec : specs) {
    all.emplace_back(spec.name);
    if (const std::size_t c = find_field(inputs, spec.name); c < inputs.size() && !used[c]) {
      plans.push_back({.spec = spec, .columns = {c}});
      used[c] = true;
    } else if (!spec.is_optional) {
      unfilled.emplace_back(spec.name);
    }
  }
  std::vector<std::string_view> spare;
  for (std::size_t c = 0; c < inputs.size(); ++c) {
    if (!used[c]) {
      spare.emplace_back(inputs[c].name);
    }
  }
  if (!unfilled.empty() || !spare.empty()) {
    throw StreamError(FailureKind::kConfiguration,
                      formatted("the model's inputs are {}.{}{} Give one feature for each, under the input's name.",
                                listed(all), unfilled.empty() ? "" : " No feature fills " + listed(unfilled) + '.',
                                spare.empty() ? "" : " No input takes " + listed(spare) + '.'));
  }
  return plans;
}

}  // namespace

std::string TensorSpec::text() const {
  return name + (type ? formatted(" {}", name_of(*type)) : "") +
         (shape.empty() ? "" : formatted(" [{}]", fmt::join(shape, ",")));
}

TensorSpec read_tensor_spec(const json::Value& tensor) {
  TensorSpec spec{.name = std::string(tensor["name"].text()), .type = datatype_named(tensor["datatype"].text())};
  spec.content_type = tensor["parameters"]["content_type"].text();
  for (const json::Value& dimension : tensor["shape"]) {
    const std::optional<std::int32_t> length = parse_as<std::int32_t>(dimension.text());
    if (!length || *length < -1) {
      spec.shape.clear();
      break;
    }
    spec.shape.push_back(*length);
  }
  return spec;
}

std::vector<InputPlan> plan_inputs(const CodecContext& context, std::span<const TensorSpec> metadata) {
  const std::vector<TensorSpec> specs = with_overrides(context.options, metadata);
  if (specs.empty()) {
    return plan_from_columns(context);
  }
  if (specs.size() == 1) {
    return all_in_one(specs.front(), context.inputs);
  }
  const auto is_needed = [](const TensorSpec& spec) { return !spec.is_optional; };
  const bool names_any = std::ranges::any_of(
      specs, [&](const TensorSpec& spec) { return find_field(context.inputs, spec.name) < context.inputs.size(); });
  if (!names_any && std::ranges::count_if(specs, is_needed) == 1) {
    return all_in_one(*std::ranges::find_if(specs, is_needed), context.inputs);
  }
  return match_by_name(specs, context.inputs);
}

}  // namespace sluice
