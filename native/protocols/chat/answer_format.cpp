#include "answer_format.hpp"

#include <algorithm>

#include "encodings.hpp"
#include "format.hpp"
#include "json_nested.hpp"
#include "json_reply.hpp"
#include "scores.hpp"

namespace sluice {
namespace {

constexpr std::string_view kWrapper = "answer";
constexpr std::string_view kFence = "```";

// What lies between the first fence of Markdown and the last, without the name of its language.
std::string_view unfenced(std::string_view text) {
  const std::size_t open = text.find(kFence);
  const std::size_t close = text.rfind(kFence);
  if (open == std::string_view::npos || close < open + kFence.size()) {
    return trimmed(text);
  }
  // With JSON outside it too, the fence may hold only a draft.
  if (text.find('{') < open || text.find('{', close) != std::string_view::npos) {
    return trimmed(text);
  }
  text = text.substr(0, close).substr(open + kFence.size());
  return trimmed(text.substr(is_word(text.substr(0, 4), "json") ? 4 : 0));
}

// JSON, and nothing else but a fence around it.
bool is_bare_json(std::string_view text) {
  text = trimmed(text);
  return json::Document(text.starts_with(kFence) && text.ends_with(kFence) ? unfenced(text) : text).error().empty();
}

json::Kind kind_for(Type type) {
  if (type == Type::List || type == Type::Struct) {
    return type == Type::List ? json::Kind::kArray : json::Kind::kObject;
  }
  return type == Type::Bool                         ? json::Kind::kBoolean
         : is_number(type) || type == Type::Decimal ? json::Kind::kNumber
                                                    : json::Kind::kText;
}

std::string_view type_name(Type type) {
  switch (type) {
    case Type::Bool:
      return "boolean";
    case Type::Int8:
    case Type::Int16:
    case Type::Int32:
    case Type::Int64:
      return "integer";
    case Type::Float32:
    case Type::Float64:
    case Type::Decimal:
      return "number";
    case Type::Text:
    case Type::Date:
    case Type::Timestamp:
      return "string";
    case Type::Struct:
      return "object";
    case Type::List:
      return "array";
    default:
      throw StreamError(FailureKind::kConfiguration,
                        formatted("no schema holds a model to a {}. Change outputType.", name_of(type)));
  }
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
      require_same_case(object, member.name);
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
}

std::vector<std::string> AnswerFormat::choices() const {
  if (!is_wrapped() || outputs_.front().is_list()) {
    return {};
  }
  return outputs_.front().type == Type::Bool ? std::vector<std::string>{"true", "false"}
                                             : std::vector(labels_.begin(), labels_.end());
}

std::optional<std::size_t> AnswerFormat::place_of_value(std::string_view answer) {
  const std::string_view inner = json::Document(answer).error().empty() ? answer : unfenced(answer);
  const auto place_of = [&](std::string_view part) { return static_cast<std::size_t>(part.data() - answer.data()); };
  if (!json::Document(inner).root().is_object()) {
    return place_of(inner);
  }
  const std::string key = json_quoted(kWrapper);
  std::optional<std::size_t> found;
  for (std::size_t at = inner.find(key); at != std::string_view::npos; at = inner.find(key, at + 1)) {
    if (const std::string_view rest = without_leading_blanks(inner.substr(at + key.size())); rest.starts_with(':')) {
      if (found) {
        return std::nullopt;
      }
      found = place_of(rest) + 1;
    }
  }
  return found;
}

std::string AnswerFormat::schema(Nullable nullable) const {
  Field wrapper = outputs_.front();
  wrapper.name = kWrapper;
  wrapper.required = true;
  TextWriter out;
  out.put(R"({"type":"object")");
  write_members(is_wrapped() ? std::span<const Field>(&wrapper, 1) : outputs_, nullable, out);
  out.put('}');
  return out.take();
}

// What follows an object's type.
void AnswerFormat::write_members(std::span<const Field> members, Nullable nullable, TextWriter& out) const {
  out.put(R"(,"properties":{)");
  for (const Field& member : members) {
    out.json_text(member.name);
    out.put(":{");
    if (!member.description.empty()) {
      out.put(R"("description":)" + json_quoted(member.description) + ',');
    }
    const bool is_any_of = !member.required && nullable == Nullable::kAnyOf;
    out.put(is_any_of ? R"("anyOf":[{)" : "");
    write_type(member, !member.required && !is_any_of, nullable, out);
    out.put(is_any_of ? R"(},{"type":"null"}]},)" : "},");
  }
  out.close('}');
  out.put(R"(,"required":[)");
  for (const Field& member : members) {
    out.put(json_quoted(member.name) + ',');
  }
  out.close(']');
  out.put(R"(,"additionalProperties":false)");
}

// A schema's members, without the braces around them.
void AnswerFormat::write_type(const Field& field, bool lists_null, Nullable nullable, TextWriter& out) const {
  const std::string_view name = type_name(field.type);
  out.put(lists_null ? formatted(R"("type":["{}","null"])", name) : formatted(R"("type":"{}")", name));
  if (field.type == Type::Date || field.type == Type::Timestamp) {
    out.put(field.type == Type::Date ? R"(,"format":"date")" : R"(,"format":"date-time")");
  } else if (field.type == Type::Struct) {
    write_members(field.children, nullable, out);
  } else if (field.is_list()) {
    out.put(R"(,"items":{)");
    write_type(field.children.front(), false, nullable, out);
    out.put('}');
  } else if (!labels_.empty()) {
    out.put(R"(,"enum":[)");
    for (const std::string& label : labels_) {
      out.put(json_quoted(label) + ',');
    }
    out.close(']');
  }
}

std::optional<std::string_view> AnswerFormat::without_reasoning(std::string_view text, const OwnMarks& own) const {
  return is_typed() ? value_after_reasoning(text, is_bare_json) : text_after_reasoning(text, own);
}

std::optional<std::string> AnswerFormat::as_demanded(std::string_view answer) const {
  if (!is_typed() || !is_wrapped()) {
    return std::nullopt;
  }
  const Field& field = outputs_.front();
  const json::Document written(answer);
  const bool is_whole = written.root().find(kWrapper) != nullptr;
  const bool is_bare_text = kind_for(field.type) == json::Kind::kText && written.root().kind() != json::Kind::kText;
  const std::string_view value = trimmed(answer);
  std::string whole =
      is_whole ? std::string(answer)
               : formatted(R"({{"{}":{}}})", kWrapper, is_bare_text ? json_quoted(value) : std::string(value));
  if (!is_bare_text && !written.error().empty()) {
    return std::nullopt;
  }
  try {
    ColumnBuilder unused(field);
    read_typed(whole, {&unused, 1});
  } catch (const StreamError&) {
    return std::nullopt;
  }
  if (labels_.empty()) {
    return whole;
  }
  const json::Document wrapped(whole);
  return formatted(R"({{"{}":{}}})", kWrapper, respelled(wrapped.root()[kWrapper]));
}

std::string AnswerFormat::respelled(const json::Value& value) const {
  if (value.kind() != json::Kind::kArray) {
    return json_quoted(label_for(value.text()));
  }
  std::string items;
  for (const json::Value& item : value) {
    items += (items.empty() ? "" : ",") + respelled(item);
  }
  return '[' + items + ']';
}

void AnswerFormat::read(std::string_view answer, std::span<ColumnBuilder> columns) const {
  const std::size_t rows = columns.front().rows();
  try {
    is_typed() ? read_typed(answer, columns) : columns.front().push_text(answer);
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
