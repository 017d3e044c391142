#include "one_shot_request.hpp"

#include <algorithm>
#include <atomic>
#include <fstream>
#include <future>
#include <limits>
#include <optional>
#include <stdexcept>
#include <utility>

#include "credentials.hpp"
#include "mapped_file.hpp"

namespace sluice {
namespace {

constexpr std::size_t kMaxReplyBytes = std::size_t{16} << 20U;
constexpr std::size_t kMaxErrorBytes = 4096;
// For each address but the last, so that one which drops packets leaves time for the others.
constexpr Duration kConnectTime = std::chrono::seconds(2);
// Nothing tells how much of a body has left, so it gets the time that a slow link would take.
constexpr std::size_t kFewestBytesPerSecond = std::size_t{256} * 1024;
constexpr Duration kWaitSlice = std::chrono::milliseconds(10);

class OneShotRequest final : public Transport::Listener {
 public:
  OneShotRequest(Network& network, wire::PostT post)
      : network_(network),
        post_(std::move(post)),
        request_{.method = post_.method.empty() ? "POST" : post_.method, .text = post_.body},
        credentials_(*post_.credentials),
        transport_(network.open(*post_.service, *this)) {
    const wire::UrlT& url = *post_.service->urls.front();
    exchange_.address = &address_;
    exchange_.authority = url.authority;
    exchange_.url_target = url.target;
    exchange_.request = &request_;
    exchange_.max_reply_bytes = kMaxReplyBytes;
    exchange_.credentials = &credentials_;
    if (!post_.body_file.empty()) {
      request_.borrowed = body_.emplace(post_.body_file).bytes();
    }
    if (!post_.reply_file.empty()) {
      reply_file_.open(post_.reply_file, std::ios::binary);
      exchange_.max_reply_bytes = std::numeric_limits<std::size_t>::max();
      exchange_.reply_allowance = 0;
    }
  }

  // On the caller's thread. False if the time ran out.
  bool wait_for(const std::future<wire::PostResultT>& result, Duration timeout) {
    TimePoint since = network_.now() + std::chrono::seconds(request_.body_size() / kFewestBytesPerSecond);
    while (result.wait_for(kWaitSlice) != std::future_status::ready) {
      if (body_) {
        body_->release_pages();
      }
      if (has_stored_more_.exchange(false)) {
        since = network_.now();
      } else if (network_.now() > since + timeout) {
        return false;
      }
    }
    return true;
  }

  std::future<wire::PostResultT> result() { return result_.get_future(); }
  void start() { transport_->resolve(0); }
  void stop() { transport_->close(); }

 private:
  void on_resolved(std::size_t /*url*/, std::vector<std::string> ips, const std::string& problem) override {
    untried_ = std::move(ips);
    if (untried_.empty()) {
      result_.set_value({.problem = "has a host name that was not found: " + problem, .is_unsent = true});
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

  bool admit_reply(Exchange& /*exchange*/, std::size_t /*bytes*/) override {
    store_reply();
    return true;
  }

  void store_reply() {
    if (!post_.reply_file.empty() && exchange_.reply.ok()) {
      reply_file_ << std::exchange(exchange_.reply.body, {});
      has_stored_more_ = true;
    }
  }

  void on_ended(std::span<Exchange* const> ended) override {
    if (ended.back() == nullptr) {
      return;
    }
    Reply& reply = exchange_.reply;
    store_reply();
    if (!post_.reply_file.empty() && !reply_file_.flush()) {
      result_.set_value({.problem = "sent more than could be written to " + post_.reply_file, .is_final = true});
    } else if (!exchange_.failure) {
      if (reply.status / 100 == 3) {
        const std::string_view location = reply.header("location");
        reply.body = location.substr(0, location.find('?'));
      }
      if (!reply.ok()) {
        credentials_.hide_secrets(reply.body);
        reply.body.resize(std::min(reply.body.size(), kMaxErrorBytes));
        credentials_.hide_fragments(reply.body);
      }
      result_.set_value({.status = static_cast<std::uint16_t>(reply.status),
                         .body = std::move(reply.body),
                         .retry_after = std::string(reply.header("retry-after"))});
    } else if (exchange_.connected || exchange_.failure_is_final || untried_.empty()) {
      result_.set_value({.problem = exchange_.failure->message,
                         .is_final = exchange_.failure_is_final,
                         .is_unsent = !exchange_.connected});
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
  std::optional<MappedFile> body_;
  std::ofstream reply_file_;
  std::atomic<bool> has_stored_more_ = false;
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
  const bool has_ended = request->wait_for(result, timeout);
  // The I/O thread holds the last reference, since only it may destroy a transport that it has used.
  network.post([last = std::move(request)] { last->stop(); });
  return has_ended ? result.get()
                   : wire::PostResultT{.problem = "did not answer within " + std::to_string(timeout.count()) + " ms"};
}

}  // namespace sluice
