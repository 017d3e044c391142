#include "exchange.hpp"

namespace sluice {
namespace {

// Any other may be a credential. `AllowedHosts` in the JVM has the same.
bool is_for_any_host(std::string_view name) {
  static const auto* const names = new Headers(
      Headers::parse("Accept\nAccept-Encoding\nAccept-Language\nContent-Encoding\nContent-Type\nFrom\nIdempotency-Key\n"
                     "If-Modified-Since\nIf-None-Match\nRange\nReferer\nUser-Agent\n"));
  return names->find(name).has_value();
}

void append_line(Header header, std::string& out) {
  out.append(header.name).append(": ").append(header.value).append("\r\n");
}

void append_all(Exchange& exchange, std::string& out, AwsKey* key) {
  const Credentials* credentials = exchange.credentials;
  if (credentials == nullptr) {
    out.append("User-Agent: sluice\r\n").append(exchange.request->headers.lines());
    return;
  }
  // The user's own headers replace those of the same name.
  const auto add = [&](Header header) {
    if (!credentials->has_header(header.name)) {
      append_line(header, out);
    }
  };
  add({"User-Agent", "sluice"});
  exchange.request->headers.for_each(add);
  exchange.credentials_version = credentials->append_to(out, key);
}

}  // namespace

void Exchange::append_headers(std::string& out, AwsKey* key) {
  if (request->target.trust == Trust::kOwn) {
    return append_all(*this, out, key);
  }
  std::string all;
  append_all(*this, all, nullptr);
  Headers::parse(all).for_each([&](Header header) {
    if (is_for_any_host(header.name)) {
      append_line(header, out);
    }
  });
}

}  // namespace sluice
