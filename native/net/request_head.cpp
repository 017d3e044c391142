#include "request_head.hpp"

namespace sluice {

void write_head(Exchange& exchange, const ConnectPlan& plan, std::string& head) {
  const Request& request = *exchange.request;
  head.assign(request.method).append(1, ' ').append(plan.origin);
  exchange.append_target(head);
  head.append(" HTTP/1.1\r\nHost: ").append(exchange.authority).append("\r\n").append(plan.proxy_headers);
  exchange.signed_headers.empty() ? exchange.append_headers(head) : void(head.append(exchange.signed_headers));
  if (!request.only_reads() || request.sent_size() > 0) {
    head.append("Content-Length: ").append(std::to_string(request.sent_size())).append("\r\n");
  }
  head.append("\r\n");
}

}  // namespace sluice
