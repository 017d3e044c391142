#include "json_request.hpp"

#include "failure.hpp"
#include "json_document.hpp"
#include "text_writer.hpp"

namespace sluice {

std::string params_members(const wire::ProtocolConfigT& options, std::initializer_list<std::string_view> taken) {
  const std::string& text = options.params;
  if (text.empty()) {
    return {};
  }
  const json::Document params(text);
  if (!params.root().is_object()) {
    throw StreamError(FailureKind::kConfiguration, R"(params must be a JSON object, such as {"threshold": 0.5}.)");
  }
  for (const std::string_view key : taken) {
    if (params.root().find(key) != nullptr) {
      throw StreamError(FailureKind::kConfiguration,
                        "params holds '" + std::string(key) + "', which the request has already. Remove it.");
    }
  }
  const std::size_t start = text.find('{') + 1;
  return params.root().size() == 0 ? "" : text.substr(start, text.rfind('}') - start) + ',';
}

std::string json_missing(const wire::ProtocolConfigT& options, std::string_view usual) {
  const std::string& given = options.missing_value;
  if (given.empty()) {
    return std::string(usual);
  }
  const json::Document parsed(given);
  return parsed.error().empty() && parsed.root().is_scalar() ? given : json_quoted(given);
}

}  // namespace sluice
