#include "request_head.hpp"

#include "credentials.hpp"

namespace sluice {

void write_head(Exchange& exchange, const ConnectPlan& plan, std::string& head) {
  const Request& request = *exchange.request;
  const Credentials* credentials = exchange.credentials;
  head.assign(request.method).append(1, ' ').append(plan.origin);
  exchange.append_target(head);
  head.append(" HTTP/1.1\r\nHost: ").append(exchange.authority).append("\r\n").append(plan.proxy_headers);
  if (credentials == nullptr) {
    head.append("User-Agent: sluice\r\n").append(request.headers.lines());
  } else {
    // The user's own headers replace those of the same name.
    const auto add = [&](Header header) {
      if (!credentials->has_header(header.name)) {
        head.append(header.name).append(": ").append(header.value).append("\r\n");
      }
    };
    add({"User-Agent", "sluice"});
    request.headers.for_each(add);
    exchange.credentials_version = credentials->append_to(head);
  }
  if (request.method != "GET" || request.body_size() > 0) {
    head.append("Content-Length: ").append(std::to_string(request.body_size())).append("\r\n");
  }
  head.append("\r\n");
}

}  // namespace sluice
