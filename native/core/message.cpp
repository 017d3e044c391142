#include "message.hpp"

#include <algorithm>
#include <utility>

namespace sluice {
namespace {

// A buffer that waits for its next use counts towards no limit on memory.
constexpr std::size_t kMostKeptBytes = 2048;

// An empty text is not written to, so that the threads which pass it back and forth can share its cache line.
void empty(std::string& text) {
  if (text.capacity() > kMostKeptBytes) {
    std::string().swap(text);
  } else if (!text.empty()) {
    text.clear();
  }
}

std::string_view value_for(std::string_view placeholder, std::string_view values) {
  const std::size_t at = values.find(placeholder);
  const std::string_view rest = at == std::string_view::npos ? "" : values.substr(at + placeholder.size());
  return rest.substr(0, rest.find('{'));
}

}  // namespace

void RelativeTarget::append_to(std::string& out, std::string_view url_target) const {
  if (!whole.empty()) {
    out.append(whole);
    return;
  }
  const std::size_t start = out.size();
  const auto append_query = [&](std::string_view members) {
    out.append(1, out.find('?', start) == std::string::npos ? '?' : '&').append(members);
  };
  // What is filled in goes to `out` at once, and so is never searched.
  for (std::size_t open = 0; !values.empty() && (open = url_target.find('{')) != std::string_view::npos;) {
    const std::size_t end = std::min(url_target.find('}', open), url_target.size() - 1) + 1;
    const std::string_view value = value_for(url_target.substr(open, end - open), values);
    out.append(url_target.substr(0, open));
    value.starts_with('?') ? append_query(value.substr(1)) : void(out.append(value));
    url_target.remove_prefix(end);
  }
  if (cut_from.empty() && path_suffix.empty() && query.empty()) {
    out.append(url_target);
    return;
  }
  const std::string_view path = url_target.substr(0, url_target.find('?'));
  const std::string_view own_query = url_target.substr(path.size());
  std::string_view kept = path.substr(0, path.rfind(cut_from));
  kept.remove_suffix(kept.ends_with('/') && path_suffix.starts_with('/') ? 1 : 0);
  out.append(kept).append(path_suffix).append(own_query);
  if (!query.empty()) {
    append_query(query);
  }
}

void Request::clear() {
  for (std::string* each : {&target.cut_from, &target.path_suffix, &target.query, &target.values, &target.whole,
                            &target.origin, &text, &compressed, &body_hash}) {
    empty(*each);
  }
  if (headers.lines().capacity() > kMostKeptBytes) {
    std::exchange(headers, {});
  }
  headers.clear();
  target.trust = Trust::kOwn;
  listed_bytes = 0;
  borrowed = {};
  cost = most_cost = {};
  prompt_cache = {};
}

void Reply::free_if_large() {
  if (body.capacity() + headers.lines().capacity() > kMostKeptBytes) {
    std::exchange(*this, {});
  }
}

void Reply::clear() {
  status = 0;
  headers.clear();
  empty(body);
  ended_by_close = false;
}

}  // namespace sluice
