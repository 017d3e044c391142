#include "answer_format.hpp"

#include <algorithm>

#include "encodings.hpp"
#include "format.hpp"
#include "json_nested.hpp"
#include "scores.hpp"

namespace sluice {
namespace {

constexpr std::string_view kWrapper = "answer";
constexpr std::string_view kFence = "```";

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

// What lies between the first fence of Markdown and the last, without the name of its language.
std::string_view unfenced(std::string_view text) {
  const std::size_t open = text.find(kFence);
  const std::size_t close = text.rfind(kFence);
  if (open == std::string_view::npos || close < open + kFence.size()) {
    return trimmed(text);
  }
  text = text.substr(0, close).substr(open + kFence.size());
  return trimmed(text.substr(is_word(text.substr(0, 4), "json") ? 4 : 0));
}

json::Kind kind_for(Type type) {
  if (type == Type::List || type == Type::Struct) {
    return type == Type::List ? json::Kind::kArray : json::Kind::kObject;
  }
  return type == Type::Bool                         ? json::Kind::kBoolean
         : is_number(type) || type == Type::Decimal ? json::Kind::kNumber
                                                    : json::Kind::kText;
}

[[noreturn]] void refuse(const std::string& problem, const std::string& path) {
  throw StreamError(FailureKind::kReply, formatted("the answer is off the schema: {}.{}", problem, place_note(path)));
}

void check_value(const json::Value& value, const Field& field, const std::string& path);

void check_members(const json::Value& object, std::span<const Field> members, const std::string& path) {
  if (!object.is_object()) {
    refuse("an object is expected", path);
  }
  for (const Field& member : members) {
    const std::string own = path.empty() ? member.name : path + '.' + member.name;
    const json::Value* found = object.find(member.name);
    if (found == nullptr) {
      refuse("a member is missing", own);
    }
    if (!found->is_null() || member.required) {
      check_value(*found, member, own);
    }
  }
}

void check_value(const json::Value& value, const Field& field, const std::string& path) {
  if (value.kind() != kind_for(field.type)) {
    refuse(formatted("a value of type {} is expected", name_of(field.type)), path);
  }
  if (field.type == Type::Struct) {
    return check_members(value, field.children, path);
  }
  std::size_t index = 0;
  for (const json::Value& item : value) {
    check_value(item, field.children.front(), formatted("{}[{}]", path, index++));
  }
}

}  // namespace

AnswerFormat::AnswerFormat(const CodecContext& context) : outputs_(context.outputs), labels_(context.options.labels) {
  if (!labels_.empty() && (!is_wrapped() || outputs_.front().item_type() != Type::Text)) {
    throw StreamError(FailureKind::kConfiguration, "with labels, outputType is string or array<string>.");
  }
  if (!is_wrapped() || outputs_.front().type != Type::Text || !labels_.empty()) {
    Field wrapper = outputs_.front();
    wrapper.name = kWrapper;
    wrapper.required = true;
    TextWriter out;
    out.put('{');
    write_object(is_wrapped() ? std::span<const Field>(&wrapper, 1) : outputs_, out);
    out.put('}');
    schema_ = out.take();
  }
}

// These two write a schema's members, without the braces around them.
void AnswerFormat::write_object(std::span<const Field> members, TextWriter& out) const {
  out.put(R"("type":"object","properties":{)");
  for (const Field& member : members) {
    out.json_text(member.name);
    out.put(":{");
    if (!member.description.empty()) {
      out.put(R"("description":)" + json_quoted(member.description) + ',');
    }
    out.put(member.required ? "" : R"("anyOf":[{)");
    write_type(member, out);
    out.put(member.required ? "}," : R"(},{"type":"null"}]},)");
  }
  out.close('}');
  out.put(R"(,"required":[)");
  for (const Field& member : members) {
    out.put(json_quoted(member.name) + ',');
  }
  out.close(']');
  out.put(R"(,"additionalProperties":false)");
}

void AnswerFormat::write_type(const Field& field, TextWriter& out) const {
  switch (field.type) {
    case Type::Bool:
      return out.put(R"("type":"boolean")");
    case Type::Int8:
    case Type::Int16:
    case Type::Int32:
    case Type::Int64:
      return out.put(R"("type":"integer")");
    case Type::Float32:
    case Type::Float64:
    case Type::Decimal:
      return out.put(R"("type":"number")");
    case Type::Date:
      return out.put(R"("type":"string","format":"date")");
    case Type::Timestamp:
      return out.put(R"("type":"string","format":"date-time")");
    case Type::Struct:
      return write_object(field.children, out);
    case Type::List:
      out.put(R"("type":"array","items":{)");
      write_type(field.children.front(), out);
      return out.put('}');
    case Type::Text:
      out.put(labels_.empty() ? R"("type":"string")" : R"("type":"string","enum":[)");
      for (const std::string& label : labels_) {
        out.put(json_quoted(label) + (&label == &labels_.back() ? ']' : ','));
      }
      return;
    default:
      throw StreamError(FailureKind::kConfiguration,
                        formatted("no schema holds a model to a {}. Change outputType.", name_of(field.type)));
  }
}

void AnswerFormat::read(std::string_view answer, std::span<ColumnBuilder> columns) const {
  const std::size_t rows = columns.front().rows();
  try {
    schema_.empty() ? columns.front().push_text(answer) : read_typed(answer, columns);
  } catch (const StreamError&) {
    std::ranges::for_each(columns, [&](ColumnBuilder& column) { column.truncate(rows); });
    throw;
  }
}

// A server that ignores the schema may fence its JSON, leave the wrapper out, or give a label without quotes.
void AnswerFormat::read_typed(std::string_view text, std::span<ColumnBuilder> columns) const {
  const json::Document whole(text);
  const std::optional<json::Document> fenced =
      whole.error().empty() ? std::nullopt : std::optional(json::Document(unfenced(text)));
  const json::Document& document = fenced ? *fenced : whole;
  const json::Value& root = document.root();
  const Field& first = outputs_.front();
  if (!labels_.empty() && !first.is_list() && root.is_scalar() && root.kind() != json::Kind::kText) {
    return columns.front().push_text(label_for(unfenced(text)));
  }
  if (!document.error().empty()) {
    throw StreamError(FailureKind::kReply,
                      "the answer is not JSON. If the server ignores schemas, ask for JSON in the prompt.");
  }
  if (is_wrapped()) {
    const json::Value& value = root.is_object() ? root[kWrapper] : root;
    check_value(value, first, root.is_object() ? std::string(kWrapper) : "");
    return labels_.empty() ? append_nested(columns.front(), value) : append_labels(value, columns.front());
  }
  check_members(root, outputs_, "");
  for (ColumnBuilder& column : columns) {
    append_nested(column, root[column.field().name]);
  }
}

void AnswerFormat::append_labels(const json::Value& value, ColumnBuilder& out) const {
  if (!out.field().is_list()) {
    return out.push_text(label_for(value.text()));
  }
  for (const json::Value& item : value) {
    append_labels(item, out.children().front());
  }
  out.end_list();
}

const std::string& AnswerFormat::label_for(std::string_view text) const {
  auto found = std::ranges::find(labels_, text);
  if (found == labels_.end()) {
    found = std::ranges::find_if(labels_, [&](const std::string& label) { return is_word(text, label); });
  }
  if (found == labels_.end()) {
    throw StreamError(FailureKind::kReply, "the answer is none of the labels.");
  }
  return *found;
}

}  // namespace sluice
