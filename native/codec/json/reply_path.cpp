#include "reply_path.hpp"

#include "asked_values.hpp"
#include "format.hpp"
#include "number_text.hpp"
#include "scores.hpp"

namespace sluice {
namespace {

const json::Value& step_into(const json::Value& value, const std::string& step) {
  if (const json::Value* next = find_step(value, step)) {
    return *next;
  }
  require_same_case(value, step);
  std::string found = value.is_array() ? formatted("a list of {}", value.size()) : "a single value";
  if (value.is_object()) {
    found = "the keys " + listed(keys_of(value));
  }
  std::string cure;
  if (step.find_first_of("[,/$") != std::string::npos) {
    cure = " Write only keys and positions, with dots between them, as in result.scores.0.";
  } else if (value.is_array() && !enters_list(step)) {
    cure = formatted(" Write *.{0} for that of each item, or 0.{0} for the first one's.", step);
  }
  throw StreamError(FailureKind::kReply,
                    formatted("replyPath asks for '{}' where the reply has {}.{}", step, found, cure), words_of(value));
}

// Within a result, what an item lacks is null, as it is in a struct.
void write_selection(const json::Value& value, ReplyPath path, JsonReply& reply, TextWriter& out) {
  if (path.empty() || value.is_null()) {
    return json::write(value, out);
  }
  const json::Value& outer = reply.opened(value);
  if (path.front() != kEach || !outer.is_array()) {
    if (outer.find(path.front()) == nullptr) {
      require_same_case(outer, path.front());
    }
    return write_selection(outer.is_object() ? outer[path.front()] : step_into(outer, path.front()), path.subspan(1),
                           reply, out);
  }
  out.put('[');
  for (const json::Value& item : outer) {
    write_selection(item, path.subspan(1), reply, out);
    out.put(',');
  }
  out.close(']');
}

}  // namespace

bool enters_list(const std::string& step) { return step == kEach || is_integer_text(step); }

const json::Value* find_step(const json::Value& value, const std::string& step) {
  if (!value.is_array()) {
    return value.find(step);
  }
  const std::size_t index = parse_as<std::size_t>(step).value_or(value.size());
  if (index >= value.size()) {
    return nullptr;
  }
  auto item = value.begin();
  for (std::size_t i = 0; i < index; ++i) {
    ++item;
  }
  return &*item;
}

const json::Value& follow_to_list(const json::Value& start, bool is_one_row, ReplyPath& path, JsonReply& reply,
                                  const CodecContext& context) {
  const json::Value* value = &start;
  for (; !path.empty(); path = path.subspan(1)) {
    const json::Value& outer = reply.opened(*value);
    if (path.front() == kEach && (outer.is_array() || outer.is_null())) {
      return outer;
    }
    is_one_row ? require_data(outer, path, context) : require_no_failure(outer, context);
    value = &step_into(outer, path.front());
  }
  return *value;
}

const json::Value& follow(const json::Value& start, ReplyPath path, JsonReply& reply, const CodecContext& context) {
  const json::Value& found = follow_to_list(start, true, path, reply, context);
  if (path.size() <= 1) {
    return found;
  }
  TextWriter selection;
  write_selection(found, path, reply, selection);
  return reply.keep(selection.take());
}

}  // namespace sluice
