#include "connect_plan.hpp"

#include <stdexcept>

namespace sluice {

ConnectPlan::ConnectPlan(const wire::UrlT& url, const TlsContext* context)
    : peer_host(url.host), peer_port(url.port), is_proxied(!url.proxy_host.empty()), server_name(url.host) {
  if (url.secure && context == nullptr) {
    throw std::invalid_argument("a secure URL has no TLS configuration");
  }
  tls = url.secure ? context : nullptr;
  if (!is_proxied) {
    return;
  }
  peer_host = url.proxy_host;
  peer_port = url.proxy_port;
  const std::string name = url.host.find(':') == std::string::npos ? url.host : '[' + url.host + ']';
  const std::string authority = name + ':' + std::to_string(url.port);
  const std::string authorization =
      url.proxy_authorization.empty() ? "" : "Proxy-Authorization: " + url.proxy_authorization + "\r\n";
  if (url.secure) {
    tunnel_request = "CONNECT " + authority + " HTTP/1.1\r\nHost: " + authority + "\r\nUser-Agent: sluice\r\n" +
                     authorization + "\r\n";
  } else {
    origin = "http://" + (url.port == 80 ? name : authority);
    proxy_headers = authorization;
  }
}

}  // namespace sluice
