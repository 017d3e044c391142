#pragma once

// A JSON reply, and the failures that servers report in one with status 200.

#include <list>
#include <string>
#include <string_view>
#include <vector>

#include "codec.hpp"
#include "json_document.hpp"

namespace sluice {

class JsonReply {
 public:
  // Throws if `text`, which is all or the start of the reply's body, is not JSON.
  explicit JsonReply(std::string_view text, json::Lists lists = json::Lists::kAsWritten);
  // All of the body, in the charset that the reply declares.
  explicit JsonReply(const Reply& reply, json::Lists lists = json::Lists::kAsWritten);

  [[nodiscard]] const json::Value& root() const { return document_.root(); }

  // The list or object that a text holds, as from a handler that returns json.dumps(...). Else `value` itself.
  const json::Value& opened(const json::Value& value);
  const json::Value& opened(const json::Value&& value) = delete;

  // Parses JSON that was made from this reply.
  const json::Value& keep(std::string text);

 private:
  json::Lists lists_;
  std::string converted_;
  json::Document document_;
  std::list<std::string> kept_;
  std::list<json::Document> inner_;
};

std::vector<std::string_view> keys_of(const json::Value& object);

// For a key that the object lacks. Throws if it has one that differs only in letter case.
void require_same_case(const json::Value& object, std::string_view wanted, std::span<const Field> siblings = {});

// The start of a value, for an error to quote.
std::string words_of(const json::Value& value);

// Whether the key is one for failures, whatever it holds.
bool is_error_key(std::string_view key);

// Whether it is one under which web frameworks describe a failure, and others anything.
inline bool is_message_key(std::string_view key) { return key == "detail" || key == "message"; }

// Whether the user asked for the key, or sent a feature of its name.
bool is_users_own(std::string_view key, const CodecContext& context);

// Whether a member reports a failure. One that the user asked for, or that echoes a feature, does not.
bool reports_failure(std::string_view key, std::string_view text, const CodecContext& context);
bool reports_failure(std::string_view key, const json::Value& value, const CodecContext& context);

StreamError reported_failure(std::string_view key, std::string words);

// Throws if `value` is an object with such a member, whatever else it holds: for what is around a batch's results.
void require_no_failure(const json::Value& value, const CodecContext& context);

}  // namespace sluice
