#include "one_shot_request.hpp"

#include <algorithm>
#include <future>
#include <stdexcept>
#include <utility>

#include "credentials.hpp"

namespace sluice {
namespace {

constexpr std::size_t kMaxReplyBytes = std::size_t{1024} * 1024;
constexpr std::size_t kMaxErrorBytes = 4096;
// For each address but the last, so that one which drops packets leaves time for the others.
constexpr Duration kConnectTime = std::chrono::seconds(2);

class OneShotRequest final : public Transport::Listener {
 public:
  OneShotRequest(Network& network, wire::PostT post)
      : network_(network),
        post_(std::move(post)),
        request_{.method = "POST", .text = post_.body},
        credentials_(*post_.credentials),
        transport_(network.open(*post_.service, *this)) {
    const wire::UrlT& url = *post_.service->urls.front();
    exchange_.address = &address_;
    exchange_.authority = url.authority;
    exchange_.url_target = url.target;
    exchange_.request = &request_;
    exchange_.max_reply_bytes = kMaxReplyBytes;
    exchange_.credentials = &credentials_;
  }

  std::future<wire::PostResultT> result() { return result_.get_future(); }
  void start() { transport_->resolve(0); }
  void stop() { transport_->close(); }

 private:
  void on_resolved(std::size_t /*url*/, std::vector<std::string> ips, const std::string& problem) override {
    untried_ = std::move(ips);
    if (untried_.empty()) {
      result_.set_value({.problem = "has a host name that was not found: " + problem});
    } else {
      try_next_address();
    }
  }

  void try_next_address() {
    address_.ip = std::move(untried_.front());
    untried_.erase(untried_.begin());
    exchange_.failure.reset();
    transport_->send(exchange_);
    transport_->set_timer(network_.now() + kConnectTime);
  }

  void on_ended(std::span<Exchange* const> ended) override {
    if (ended.back() == nullptr) {
      return;
    }
    Reply& reply = exchange_.reply;
    if (!exchange_.failure) {
      if (reply.status / 100 == 3) {
        const std::string_view location = reply.header("location");
        reply.body = location.substr(0, location.find('?'));
      }
      if (!reply.ok()) {
        credentials_.hide_secrets(reply.body);
        reply.body.resize(std::min(reply.body.size(), kMaxErrorBytes));
        credentials_.hide_fragments(reply.body);
      }
      result_.set_value({.status = static_cast<std::uint16_t>(reply.status), .body = std::move(reply.body)});
    } else if (exchange_.connected || exchange_.failure_is_final || untried_.empty()) {
      result_.set_value({.problem = exchange_.failure->message, .is_final = exchange_.failure_is_final});
    } else {
      try_next_address();
    }
  }

  void on_timer() override {
    if (!exchange_.connected && !exchange_.failure && !untried_.empty()) {
      transport_->abort(exchange_);
      try_next_address();
    }
  }

  Network& network_;
  wire::PostT post_;
  Request request_;
  Credentials credentials_;
  std::shared_ptr<Transport> transport_;
  std::vector<std::string> untried_;
  Address address_;
  Exchange exchange_;
  std::promise<wire::PostResultT> result_;
};

}  // namespace

wire::PostResultT post_and_wait(Network& network, wire::PostT post) {
  if (!post.service || post.service->urls.size() != 1 || !post.credentials) {
    throw std::invalid_argument("the request is incomplete");
  }
  const std::chrono::milliseconds timeout(post.timeout_ms);
  auto request = std::make_shared<OneShotRequest>(network, std::move(post));
  std::future<wire::PostResultT> result = request->result();
  network.post([request] { request->start(); });
  const bool has_ended = result.wait_for(timeout) == std::future_status::ready;
  // The I/O thread holds the last reference, since only it may destroy a transport that it has used.
  network.post([last = std::move(request)] { last->stop(); });
  return has_ended ? result.get()
                   : wire::PostResultT{.problem = "did not answer within " + std::to_string(timeout.count()) + " ms"};
}

}  // namespace sluice
