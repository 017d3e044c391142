#include "reply_place.hpp"

#include "encodings.hpp"
#include "more_pages.hpp"
#include "reply_path.hpp"

namespace sluice {
namespace {

constexpr std::string_view kHeader = "header:";

void note_flags(const json::Value& object, ReplyPlace::Found& found) {
  for (auto key = object.begin(); object.is_object() && key != object.end(); ++key) {
    const json::Value& value = (*key).member();
    const std::string name = value.kind() == json::Kind::kBoolean ? letters_of((*key).text()) : "";
    if (name == "hasnextpage" || name == "hasmore" || name == "hasnext") {
      found.says_more = value.text() == "true";
      found.says_last = !found.says_more;
    }
  }
}

// A key may have dots of its own, as @odata.nextLink does.
const json::Value* follow_path(const json::Value& value, std::string_view path, ReplyPlace::Found& found) {
  note_flags(value, found);
  found.is_in_item |= value.is_array();
  for (std::size_t end = path.find('.');; end = path.find('.', end + 1)) {
    const std::string_view step = path.substr(0, end);
    const bool is_last_item = value.is_array() && step == "-1";
    if (const json::Value* next =
            find_step(value, is_last_item ? std::to_string(value.size() - 1) : std::string(step))) {
      return end == std::string_view::npos || next->is_null() ? next : follow_path(*next, path.substr(end + 1), found);
    }
    if (end == std::string_view::npos) {
      return nullptr;
    }
  }
}

}  // namespace

ReplyPlace::ReplyPlace(std::string_view option)
    : is_header_(is_word(option.substr(0, kHeader.size()), kHeader)),
      name_(trimmed(option.substr(is_header_ ? kHeader.size() : 0))) {}

ReplyPlace::Found ReplyPlace::find(const Reply& reply, const json::Value& root) const {
  Found found;
  if (is_header_) {
    found.is_there = reply.headers.find(name_).has_value();
    found.text = is_word(name_, "link") ? next_link(reply) : reply.header(name_);
    found.json = json_quoted(found.text);
    return found;
  }
  const json::Value* value = follow_path(root, name_, found);
  found.is_there = value != nullptr;
  if (found.is_there && value->kind() != json::Kind::kBoolean && (value->size() > 0 || !value->text().empty())) {
    TextWriter out;
    json::write(*value, out);
    found.json = out.take();
    found.text = value->is_scalar() ? std::string(value->text()) : found.json;
  }
  return found;
}

std::string ReplyPlace::lookalike_in(const json::Value& value) const {
  const std::string wanted = letters_of(std::string_view(name_).substr(name_.rfind('.') + 1));
  for (auto key = value.begin(); value.is_object() && key != value.end(); ++key) {
    std::string name((*key).text());
    if (!(*key).member().text().empty() && letters_of(name) == wanted) {
      return name;
    }
    if (const std::string inner = lookalike_in((*key).member()); !inner.empty()) {
      return name.append(".").append(inner);
    }
  }
  return {};
}

}  // namespace sluice
