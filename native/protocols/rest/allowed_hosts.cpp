#include "allowed_hosts.hpp"

#include <algorithm>

#include "encodings.hpp"
#include "failure.hpp"
#include "format.hpp"

namespace sluice {

AllowedHosts::AllowedHosts(std::span<const std::string> entries, bool has_url_column) {
  for (const std::string& written : entries) {
    if (written == "*") {
      admits_any_ = true;
      continue;
    }
    const bool has_scheme = has_part(written, "://");
    std::string text = has_scheme ? written : "https://" + written;
    const std::size_t start = text.find("://") + 3;
    const bool is_parent = text.compare(start, 2, "*.") == 0;
    const std::optional<Url> url = parse_url(text.erase(start, is_parent ? 2 : 0));
    if (!url || url->target != "/") {
      throw StreamError(FailureKind::kConfiguration,
                        formatted("allowHosts has '{}', which is no host. Write it like cdn.example.", written));
    }
    const Entry entry{*url, has_scheme, text.rfind(':') >= start && !text.ends_with(']')};
    is_parent ? parents_.push_back(entry) : void(named_.emplace(url->host, entry));
  }
  if (has_url_column && named_.size() == 1) {
    own_origin_ = named_.begin()->second.url.origin();
  }
}

std::optional<Trust> AllowedHosts::trust_in(const Url& url) const {
  const auto [first, end] = named_.equal_range(url.host);
  if (std::any_of(first, end, [&](const auto& each) { return each.second.admits(url); })) {
    return url.origin() == own_origin_ ? Trust::kOwn : Trust::kNamed;
  }
  const auto is_below = [&](const Entry& parent) {
    return url.host.ends_with('.' + parent.url.host) && parent.admits(url);
  };
  return admits_any_ || std::ranges::any_of(parents_, is_below) ? std::optional(Trust::kPublic) : std::nullopt;
}

}  // namespace sluice
