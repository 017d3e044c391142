#include "json_reply.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "encodings.hpp"
#include "format.hpp"
#include "number_text.hpp"
#include "reply_text.hpp"
#include "scores.hpp"

namespace sluice {
namespace {

constexpr std::size_t kMostQuotedBytes = 2000;

// Unlike json::write, it ends early and takes any document.
void append_words(TextWriter& out, const json::Value& value) {
  if (value.is_scalar()) {
    return json::write(value, out);
  }
  out.put(value.is_object() ? '{' : '[');
  std::string_view joint;
  for (const json::Value& item : value) {
    if (out.size() > kMostQuotedBytes) {
      break;
    }
    out.put(std::exchange(joint, ", "));
    append_words(out, item);
    if (value.is_object()) {
      out.put(": ");
      append_words(out, item.member());
    }
  }
  out.put(value.is_object() ? '}' : ']');
}

bool is_status_key(std::string_view key) { return key == "status" || key == "status_code" || key == "statusCode"; }

// A fraction is a margin of error, and NaN is how pandas says "none".
bool names_error(std::string_view text) {
  constexpr auto kNone = std::to_array<std::string_view>({"", "0", "false", "none", "null", "ok", "success"});
  return std::ranges::none_of(kNone, [&](std::string_view word) { return is_word(text, word); }) &&
         (is_integer_text(text) || !parse_as<double>(text));
}

bool names_error(const json::Value& value) {
  for (const json::Value& item : value) {
    if (names_error(value.is_object() ? item.member() : item)) {
      return true;
    }
  }
  return value.is_scalar() && names_error(value.text());
}

bool is_failed_status(std::string_view text) {
  const unsigned status = parse_as<unsigned>(text).value_or(0);
  return (status >= 400 && status < 600) || is_word(text, "error") || is_word(text, "failed") ||
         is_word(text, "failure");
}

json::Document parsed(std::string_view text, json::Lists lists) {
  json::Document document(text, lists);
  if (!document.error().empty()) {
    throw StreamError(FailureKind::kReply,
                      formatted("the reply cannot be read as JSON ({}). Check the URL and protocol. If all of it is "
                                "one row's score, set replyFormat=text.",
                                document.error()),
                      std::string(text));
  }
  return document;
}

}  // namespace

JsonReply::JsonReply(std::string_view text, json::Lists lists) : lists_(lists), document_(parsed(text, lists)) {}

JsonReply::JsonReply(const Reply& reply, json::Lists lists)
    : lists_(lists), document_(parsed(utf8_body(reply, converted_), lists)) {}

const json::Value& JsonReply::opened(const json::Value& value) {
  if (!value.text().starts_with('{') && !value.text().starts_with('[')) {
    return value;
  }
  const json::Document& inner = inner_.emplace_back(value.text(), lists_);
  return inner.error().empty() ? inner.root() : value;
}

const json::Value& JsonReply::keep(std::string text) {
  const json::Document& document = inner_.emplace_back(kept_.emplace_back(std::move(text)));
  if (!document.error().empty()) {
    throw StreamError(FailureKind::kReply, formatted("what replyPath selects has {}.", document.error()));
  }
  return document.root();
}

std::vector<std::string_view> keys_of(const json::Value& object) {
  std::vector<std::string_view> keys;
  for (const json::Value& key : object) {
    keys.push_back(key.text());
  }
  return keys;
}

void require_same_case(const json::Value& object, std::string_view wanted, std::span<const Field> siblings) {
  for (auto key = object.begin(); object.is_object() && key != object.end(); ++key) {
    require_same_case((*key).text(), wanted, siblings);
  }
}

std::string words_of(const json::Value& value) {
  TextWriter words;
  append_words(words, value);
  return words.take();
}

bool is_error_key(std::string_view key) {
  constexpr auto kEnds = std::to_array<std::string_view>({"", "s", "_code", "Code", "_message", "Message", "_msg"});
  constexpr std::string_view kStart = "error";
  return key.size() >= kStart.size() && is_word(key.substr(0, kStart.size()), kStart) &&
         std::ranges::find(kEnds, key.substr(kStart.size())) != kEnds.end();
}

bool is_users_own(std::string_view key, const CodecContext& context) {
  const std::vector<std::string>& path = context.options.reply_path;
  return std::ranges::find(context.inputs, key, &Field::name) != context.inputs.end() ||
         std::ranges::find(path, key) != path.end() ||
         std::ranges::any_of(context.outputs, [&](const Field& f) { return wanted_name(f, context.options) == key; });
}

bool reports_failure(std::string_view key, std::string_view text, const CodecContext& context) {
  return (is_error_key(key) ? names_error(text) : is_status_key(key) && is_failed_status(text)) &&
         !is_users_own(key, context);
}

bool reports_failure(std::string_view key, const json::Value& value, const CodecContext& context) {
  return (is_error_key(key) ? names_error(value) : is_status_key(key) && is_failed_status(value.text())) &&
         !is_users_own(key, context);
}

StreamError reported_failure(std::string_view key, std::string words) {
  return {FailureKind::kReply,
          formatted("the reply holds an error in place of a score. If '{0}' is data, set outputName={0}, or make it "
                    "a field of outputType.",
                    key),
          std::move(words)};
}

void require_no_failure(const json::Value& value, const CodecContext& context) {
  if (value.is_object()) {
    for (const json::Value& key : value) {
      if (reports_failure(key.text(), key.member(), context)) {
        throw reported_failure(key.text(), words_of(value));
      }
    }
  }
}

}  // namespace sluice
