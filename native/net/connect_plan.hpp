#pragma once

#include <cstdint>
#include <string>

#include "wire.hpp"

namespace sluice {

class TlsContext;

// How connections reach one URL: directly or through a proxy, with TLS or without.
struct ConnectPlan {
  // `context` may be null unless the URL is secure, and must outlive the plan.
  ConnectPlan(const wire::UrlT& url, const TlsContext* context);

  // Where the socket goes: the proxy, if there is one.
  std::string peer_host;
  std::uint16_t peer_port = 0;
  bool is_proxied = false;

  // Null for plain HTTP.
  const TlsContext* tls = nullptr;
  std::string server_name;
  // The CONNECT request, for HTTPS through a proxy.
  std::string tunnel_request;
  // For plain HTTP through a proxy: what goes before the target, and the proxy's own header lines.
  std::string origin;
  std::string proxy_headers;

  // A reply has come this way, so the URL's scheme suits its port.
  bool has_answered = false;
};

}  // namespace sluice
