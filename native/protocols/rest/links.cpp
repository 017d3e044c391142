#include "links.hpp"

#include "encodings.hpp"
#include "format.hpp"

namespace sluice {
namespace {

constexpr std::string_view kMalformed =
    "is no http:// or https:// URL with a plain host. Leave out a user name, write an address in its usual form, and "
    "a name in ASCII.";

// A server behind a proxy that ends TLS writes its own links with http://. They are asked for as the first was.
bool is_own(const Url& url, const wire::UrlT& own) {
  return (url.is_secure == own.secure && url.host == own.host && url.port == own.port) ||
         ((own.secure || !url.is_secure) && is_word(url.authority(), own.authority));
}

Url url_of(const Asked& asked) {
  const wire::UrlT& own = *asked.url;
  Url url = parse_url(asked.request->target.origin).value_or(Url{own.secure, own.host, own.port, {}});
  url.target = target_of(asked);
  return url;
}

void copy_headers(const Request& from, bool has_body, Request& to) {
  from.headers.for_each([&](Header header) {
    const bool is_compression = !from.compressed.empty() && is_word(header.name, "Content-Encoding");
    if (!is_compression && (has_body || !is_word(header.name, "Content-Type"))) {
      to.headers.add_parsed(header);
    }
  });
}

}  // namespace

std::string_view Links::aim_at(std::string_view text, RelativeTarget& target) const {
  const std::optional<Url> url = parse_url(text);
  return url ? aim_at(*url, target) : kMalformed;
}

std::string_view Links::aim_at(const Url& url, RelativeTarget& target) const {
  const std::optional<Trust> trust = allowed_.trust_in(url);
  if (!trust) {
    return "has a host, a scheme or a port that allowHosts does not admit. Add it there, or use another URL.";
  }
  target.whole = url.target;
  target.origin = url.origin();
  target.trust = *trust;
  return {};
}

Request Links::get(std::string_view link, const Asked& asked, std::string_view what) const {
  Request request{.method = asked.request->method == "HEAD" ? "HEAD" : "GET"};
  copy_headers(*asked.request, false, request);
  const std::optional<Url> url = resolve_url(url_of(asked), link);
  if (url && is_own(*url, *asked.url)) {
    request.target.whole = url->target;
  } else if (const std::string_view fault = url ? aim_at(*url, request.target) : kMalformed; !fault.empty()) {
    // Its query may hold a signature.
    throw StreamError(FailureKind::kReply, formatted("{} {}", what, fault),
                      std::string(link.substr(0, link.find('?'))));
  }
  return request;
}

std::string target_of(const Asked& asked) {
  std::string target(asked.moved_target);
  if (target.empty()) {
    asked.request->target.append_to(target, asked.url->target);
  }
  return target;
}

Request copy_of(const Asked& asked) {
  const Request& sent = *asked.request;
  Request request{.method = sent.method,
                  .target = {.whole = target_of(asked), .origin = sent.target.origin, .trust = sent.target.trust},
                  .text = sent.text};
  request.text.append(reinterpret_cast<const char*>(sent.borrowed.data()), sent.borrowed.size());
  copy_headers(sent, true, request);
  return request;
}

}  // namespace sluice
