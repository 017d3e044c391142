#include "reply_place.hpp"

#include <ranges>
#include <vector>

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

// The path to a value whose keys have these letters, or nothing. With `may_skip`, it may start in any inner object.
std::string path_to(std::span<const std::string> steps, const json::Value& value, bool may_skip) {
  for (auto key = value.begin(); value.is_object() && key != value.end(); ++key) {
    std::string name((*key).text());
    const json::Value& member = (*key).member();
    const bool is_step = letters_of(name) == steps.front();
    if (is_step && steps.size() == 1 && !member.text().empty()) {
      return name;
    }
    std::string rest = is_step && steps.size() > 1 ? path_to(steps.subspan(1), member, false) : "";
    rest = rest.empty() && may_skip ? path_to(steps, member, true) : rest;
    if (!rest.empty()) {
      return name.append(".").append(rest);
    }
  }
  return {};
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

std::string ReplyPlace::lookalike_in(const json::Value& root) const {
  std::vector<std::string> steps;
  for (const auto step : std::views::split(name_, '.')) {
    // A last step such as the href of next.href says nothing by itself.
    if (!steps.empty() && !has_part(steps.front(), "next")) {
      steps.clear();
    }
    steps.push_back(letters_of({step.begin(), step.end()}));
  }
  return is_header_ || steps.empty() || steps.front().empty() ? "" : path_to(steps, root, true);
}

}  // namespace sluice
