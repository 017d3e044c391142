#include "reply_conditions.hpp"

#include "encodings.hpp"
#include "number_text.hpp"
#include "reply_path.hpp"
#include "reply_text.hpp"

namespace sluice {
namespace {

// Python writes True for true, and 1.0 for 1.
bool is_value(const json::Value& found, std::string_view wanted) {
  if (found.kind() == json::Kind::kNumber && !(is_integer_text(found.text()) && is_integer_text(wanted))) {
    return parse_as<double>(found.text()) == parse_as<double>(wanted);
  }
  return found.is_scalar() && is_word(found.is_null() ? "null" : found.text(), wanted);
}

bool has_value_at(const json::Value& start, ReplyPath path, std::string_view wanted) {
  if (path.empty()) {
    return is_value(start, wanted);
  }
  std::size_t place = 0;
  for (const json::Value& item : start) {
    const bool is_named =
        start.is_object() ? is_word(item.text(), path.front()) : parse_as<std::size_t>(path.front()) == place++;
    if ((is_named || path.front() == kEach) &&
        has_value_at(start.is_object() ? item.member() : item, path.subspan(1), wanted)) {
      return true;
    }
  }
  return false;
}

// In a batch, a path may also start at each result.
bool has_value_in_results(const json::Value& outer, ReplyPath path, std::string_view wanted) {
  for (const json::Value& item : outer) {
    if (outer.is_object() ? has_value_in_results(item.member(), path, wanted) : has_value_at(item, path, wanted)) {
      return true;
    }
  }
  return false;
}

}  // namespace

std::optional<MetCondition> condition_met_by(const Reply& reply, const wire::ProtocolConfigT& options) {
  if ((options.retry_when.empty() && options.error_when.empty()) || !reply.ok()) {
    return std::nullopt;
  }
  std::string converted;
  const std::string_view start = without_leading_blanks(without_byte_order_mark(reply.body));
  const json::Document document(start.starts_with('{') || start.starts_with('[') ? utf8_body(reply, converted) : "");
  for (const auto* conditions : {&options.retry_when, &options.error_when}) {
    for (const auto& condition : *conditions) {
      if (has_value_at(document.root(), condition->path, condition->value) ||
          (!options.single_row && has_value_in_results(document.root(), condition->path, condition->value))) {
        return MetCondition{conditions == &options.retry_when, condition->text};
      }
    }
  }
  return std::nullopt;
}

}  // namespace sluice
