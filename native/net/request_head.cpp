#include "request_head.hpp"

namespace sluice {

void write_head(const Exchange& exchange, std::string& head) {
  const Request& request = *exchange.request;
  head.assign(request.method).append(1, ' ').append(exchange.target);
  head.append(" HTTP/1.1\r\nHost: ").append(exchange.authority).append("\r\nUser-Agent: sluice\r\n");
  head.append(request.headers);
  if (request.method != "GET" || request.body_size() > 0) {
    head.append("Content-Length: ").append(std::to_string(request.body_size())).append("\r\n");
  }
  head.append("\r\n");
}

}  // namespace sluice
