#include "request_head.hpp"

#include <algorithm>

#include "credentials.hpp"

namespace sluice {
namespace {

// Removes the header lines before `own` whose names come again from `own` on.
void remove_overridden(std::string& head, std::size_t own) {
  for (std::size_t line = head.find('\n') + 1; line < own;) {
    const std::size_t length = head.find('\n', line) + 1 - line;
    std::string name = head.substr(line - 1, head.find(':', line) + 2 - line);
    std::ranges::transform(name, name.begin(), [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; });
    if (head.find(name, own - 1) == std::string::npos) {
      line += length;
    } else {
      head.erase(line, length);
      own -= length;
    }
  }
}

}  // namespace

void write_head(Exchange& exchange, const Path& path, std::string& head) {
  const Request& request = *exchange.request;
  head.assign(request.method).append(1, ' ').append(path.origin).append(exchange.target);
  head.append(" HTTP/1.1\r\nHost: ").append(exchange.authority).append("\r\nUser-Agent: sluice\r\n");
  head.append(path.proxy_headers).append(request.headers);
  if (exchange.credentials != nullptr) {
    const std::size_t own = head.size();
    exchange.credentials_version = exchange.credentials->append_to(head);
    if (exchange.credentials->may_override()) {
      remove_overridden(head, own);
    }
  }
  if (request.method != "GET" || request.body_size() > 0) {
    head.append("Content-Length: ").append(std::to_string(request.body_size())).append("\r\n");
  }
  head.append("\r\n");
}

}  // namespace sluice
