#include "asked_values.hpp"

#include <algorithm>

#include "encodings.hpp"
#include "number_text.hpp"
#include "scores.hpp"

namespace sluice {
namespace {

bool is_zero(std::string_view text) {
  const double number = parse_as<double>(text).value_or(1);
  return number == 0 || std::isnan(number) || is_word(text, "false");
}

// The first that is not zero, or else the first that is not empty.
std::string_view fullest_text(const json::Value& value) {
  std::string_view fullest = value.text();
  if (value.kind() == json::Kind::kFloats) {
    return std::ranges::any_of(value.floats(), [](float each) { return each != 0; }) ? "1" : "0";
  }
  for (const json::Value& item : value) {
    const std::string_view text = fullest_text(value.is_object() ? item.member() : item);
    fullest = !text.empty() && (fullest.empty() || is_zero(fullest)) ? text : fullest;
  }
  return fullest;
}

// Among its items, or the members that `field` names.
bool has_null(const json::Value& value, const Field& field) {
  if (field.type == Type::Struct && value.is_object()) {
    return std::ranges::any_of(field.children,
                               [&](const Field& member) { return has_null(value[member.name], member); });
  }
  for (auto item = value.begin(); field.is_list() && value.is_array() && item != value.end(); ++item) {
    if (has_null(*item, field.children.front())) {
      return true;
    }
  }
  return value.is_null();
}

bool is_success_key(std::string_view key) { return key == "success" || key == "ok"; }

void add_at(const json::Value& value, std::string_view name, ReplyPath path, const CodecContext& context,
            AskedValues& asked) {
  if (path.empty()) {
    for (const Field& output : context.outputs) {
      const std::string& wanted = wanted_name(output, context.options);
      wanted.empty() ? asked.add(name, value, output) : asked.add(wanted, value[wanted], output);
    }
  } else if (path.front() == kEach && value.is_array()) {
    for (const json::Value& item : value) {
      add_at(item, name, path.subspan(1), context, asked);
    }
  } else if (const json::Value* next = find_step(value, path.front())) {
    add_at(*next, path.front(), path.subspan(1), context, asked);
  } else {
    asked.add(name, {});
  }
}

}  // namespace

// A failure has an echo of its row too, and words about itself.
bool AskedValues::counts(std::string_view name) const {
  return (ignored_.empty() || name != ignored_) && !is_message_key(name) && name != "body" &&
         std::ranges::find(context_.inputs, name, &Field::name) == context_.inputs.end();
}

void AskedValues::add(std::string_view name, std::string_view text) {
  if (counts(name)) {
    ++(text.empty() ? empty_ : is_zero(text) ? zeros_ : filled_);
  }
}

void AskedValues::add(std::string_view name, const json::Value& value, const Field& field) {
  if (field.type == Type::Struct && value.is_object()) {
    for (const Field& member : field.children) {
      add(member.name, value[member.name], member);
    }
  } else {
    // An object's lone key has not been asked for by name.
    const bool fits = !value.is_object() || field.type == Type::Map || field.type == Type::Json;
    add(name, fits ? fullest_text(value) : "");
    if (value.is_array() && has_null(value, field)) {
      add(name, "");
    }
  }
}

// A model that fails fills its score with a zero, and GraphQL what it could not fetch with a null. A resource has a
// status whatever else it holds.
bool AskedValues::outweigh(std::string_view key) const {
  const bool is_own_state = is_success_key(key) || (context_.options.reads_records && !is_error_key(key));
  return is_own_state ? filled_ > 0 || (zeros_ > 0 && empty_ == 0) : filled_ > 0 && empty_ == 0;
}

void require_data(const json::Value& record, ReplyPath path, const CodecContext& context) {
  if (!record.is_object()) {
    return;
  }
  for (const json::Value& key : record) {
    // Where nothing is named, such a flag may be the score.
    const bool says_no = key.member().kind() == json::Kind::kBoolean && is_success_key(key.text()) &&
                         key.member().text() == "false" && !is_users_own(key.text(), context) &&
                         !(path.empty() && wanted_name(context.outputs.front(), context.options).empty());
    if (says_no || reports_failure(key.text(), key.member(), context)) {
      AskedValues asked(context);
      add_at(record, {}, path, context, asked);
      if (!asked.outweigh(key.text())) {
        throw reported_failure(key.text(), words_of(record));
      }
    }
  }
}

DataTest data_test_for(const CodecContext& context) {
  return [options = context.options, inputs = std::vector(context.inputs.begin(), context.inputs.end()),
          outputs = std::vector(context.outputs.begin(), context.outputs.end())](std::string_view key,
                                                                                 std::string_view body) {
    const CodecContext own{options, inputs, outputs, {}};
    // A service's status is often read beside its results, while an error that is asked for is the record's own.
    const bool is_own = is_error_key(key) && is_users_own(key, own);
    AskedValues asked(own, key);
    // All of a reply, as a variant or a text, is nothing that was asked for by name.
    if (options.single_row && !(options.reply_path.empty() && wanted_name(outputs.front(), options).empty())) {
      add_at(json::Document(body).root(), {}, options.reply_path, own, asked);
    }
    return is_own || asked.outweigh(key);
  };
}

}  // namespace sluice
