#include "url.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <ranges>
#include <vector>

#include "encodings.hpp"
#include "number_text.hpp"

namespace sluice {
namespace {

constexpr std::size_t kLongestName = 253;
constexpr auto kNone = std::string_view::npos;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

std::optional<std::string> address_in(const std::string& text, int family) {
  std::array<unsigned char, sizeof(in6_addr)> bytes{};
  std::array<char, INET6_ADDRSTRLEN> spelled{};
  if (text.find('\0') != std::string::npos || inet_pton(family, text.c_str(), bytes.data()) != 1) {
    return std::nullopt;
  }
  return inet_ntop(family, bytes.data(), spelled.data(), spelled.size());
}

std::optional<std::string> host_in(std::string_view text) {
  if (text.starts_with('[') && text.ends_with(']')) {
    return address_in(std::string(text.substr(1, text.size() - 2)), AF_INET6);
  }
  std::string name(text.substr(0, text.size() - (text.ends_with('.') ? 1 : 0)));
  std::ranges::transform(name, name.begin(), lower_case);
  const auto is_plain = [](char c) {
    return (c >= 'a' && c <= 'z') || is_digit(c) || c == '-' || c == '_' || c == '.';
  };
  if (name.empty() || name.size() > kLongestName || !std::ranges::all_of(name, is_plain) ||
      has_part('.' + name + '.', "..")) {
    return std::nullopt;
  }
  // A resolver takes a name that ends in a number for an address, in any base.
  const std::string_view last = std::string_view(name).substr(name.rfind('.') + 1);
  return std::ranges::all_of(last, is_digit) || last.starts_with("0x") ? address_in(name, AF_INET) : name;
}

std::string target_in(std::string_view text) {
  std::string target = text.starts_with('/') ? "" : "/";
  for (const char& c : text.substr(0, text.find('#'))) {
    const bool is_safe = c > ' ' && c < 0x7F && !has_part("\"<>\\^`{}", {&c, 1});
    is_safe ? target.push_back(c) : percent_encode({&c, 1}, target);
  }
  return target;
}

std::string without_dot_segments(std::string_view target) {
  const std::string_view path = target.substr(0, target.find('?'));
  std::vector<std::string_view> segments;
  for (const auto part : std::views::split(path.substr(1), '/')) {
    segments.emplace_back(part.begin(), part.end());
  }
  std::string plain;
  for (const std::string_view each : with_dots_resolved(segments)) {
    plain.append(1, '/').append(each);
  }
  const bool is_folder = plain.empty() || path.ends_with("/.") || path.ends_with("/..");
  return plain.append(is_folder ? "/" : "").append(target.substr(path.size()));
}

// Some write a name such as page[after] with its brackets as they are.
std::string with_plain_brackets(std::string_view name) {
  std::string plain;
  for (std::size_t at = 0; at < name.size(); ++at) {
    const bool opens = is_word(name.substr(at, 3), "%5B");
    const bool is_bracket = opens || is_word(name.substr(at, 3), "%5D");
    plain += !is_bracket ? name[at] : opens ? '[' : ']';
    at += is_bracket ? 2 : 0;
  }
  return plain;
}

}  // namespace

std::string Url::authority() const {
  const std::string name = has_part(host, ":") ? '[' + host + ']' : host;
  return port == (is_secure ? 443 : 80) ? name : name + ':' + std::to_string(port);
}

std::optional<Url> parse_url(std::string_view text) {
  text = trimmed(text);
  const std::size_t joint = text.find("://");
  Url url{.is_secure = is_word(text.substr(0, joint), "https")};
  if (joint == kNone || !(url.is_secure || is_word(text.substr(0, joint), "http"))) {
    return std::nullopt;
  }
  text.remove_prefix(joint + 3);
  const std::string_view authority = text.substr(0, text.find_first_of("/?#"));
  const std::size_t colon = authority.ends_with(']') ? kNone : authority.rfind(':');
  const std::string_view usual = url.is_secure ? "443" : "80";
  const std::string_view digits = colon == kNone ? usual : authority.substr(colon + 1);
  const unsigned port = std::ranges::all_of(digits, is_digit) ? parse_as<unsigned>(digits).value_or(0) : 0;
  std::optional<std::string> host = host_in(authority.substr(0, colon));
  if (!host || port == 0 || port > UINT16_MAX) {
    return std::nullopt;
  }
  url.host = std::move(*host);
  url.port = static_cast<std::uint16_t>(port);
  url.target = target_in(text.substr(authority.size()));
  return url;
}

std::vector<std::string_view> with_dots_resolved(std::span<const std::string_view> segments) {
  std::vector<std::string_view> kept;
  for (const std::string_view segment : segments) {
    if (segment == ".." && !kept.empty()) {
      kept.pop_back();
    } else if (segment != "." && segment != "..") {
      kept.push_back(segment);
    }
  }
  return kept;
}

std::optional<Url> resolve_url(const Url& base, std::string_view link) {
  link = trimmed(link);
  if (link.starts_with("//")) {
    return parse_url((base.is_secure ? "https:" : "http:") + std::string(link));
  }
  if (const std::size_t end = link.find_first_of(":/?#"); end != kNone && link[end] == ':') {
    return parse_url(link);
  }
  const std::string path = base.target.substr(0, base.target.find('?'));
  const std::string start = link.empty() || link.starts_with('#') ? base.target
                            : link.starts_with('?')               ? path
                            : link.starts_with('/')               ? ""
                                                                  : path.substr(0, path.rfind('/') + 1);
  Url url = base;
  url.target = without_dot_segments(target_in(start + std::string(link)));
  return url;
}

std::optional<std::string_view> member_of(std::string_view members, std::string_view name) {
  for (const auto part : std::views::split(members, '&')) {
    const std::string_view member(part.begin(), part.end());
    if (const std::size_t joint = member.find('=');
        joint != kNone && with_plain_brackets(member.substr(0, joint)) == with_plain_brackets(name)) {
      return member.substr(joint + 1);
    }
  }
  return std::nullopt;
}

std::string with_member(std::string_view members, std::string_view name, std::string_view value) {
  std::string all(members);
  if (const std::optional<std::string_view> old = member_of(members, name)) {
    return all.replace(static_cast<std::size_t>(old->data() - members.data()), old->size(), value);
  }
  return all.append(all.empty() ? "" : "&").append(name).append(1, '=').append(value);
}

}  // namespace sluice
