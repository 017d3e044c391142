#include "diagnosis.hpp"

#include <array>

namespace sluice {
namespace {

struct Page {
  bool is_secure;
  std::string_view text;
  std::string_view mistake;
};

// The words of nginx (and of load balancers that copy it), Go, Apache and Tomcat.
constexpr std::array kPages{
    Page{false, "plain HTTP request was sent to HTTPS port", kExpectsTls},
    Page{false, "Client sent an HTTP request to an HTTPS server", kExpectsTls},
    Page{false, "speaking plain HTTP to an SSL-enabled server port", kExpectsTls},
    Page{false, "combination of host and port requires TLS", kExpectsTls},
    Page{true, "<title>400 No required SSL certificate was sent",
         "requires a client certificate. Set certFile and keyFile"},
    Page{true, "<title>400 The SSL certificate error",
         "did not accept the client certificate. Check certFile and keyFile"},
};

// A model's own error may quote a row with any text in it, but then at more length or after an earlier success.
constexpr std::size_t kLongestPage = 1024;

}  // namespace

std::optional<std::string_view> diagnose_400(const Reply& bad_request, bool is_secure) {
  const std::string& body = bad_request.body;
  for (const Page& page : kPages) {
    if (page.is_secure == is_secure && body.size() <= kLongestPage && body.find(page.text) != std::string::npos) {
      return page.mistake;
    }
  }
  return std::nullopt;
}

std::string tunnel_refusal(unsigned status) {
  const std::string what = "could not be reached: the proxy answered " + std::to_string(status) + " to CONNECT";
  if (status == 401 || status == 407) {
    return what + ". Check proxyUser and proxyPassword";
  }
  return status < 500 ? what + ". Have it allow that host and port, or list the host in noProxy" : what;
}

}  // namespace sluice
