// The network's part of a small request, over a real socket.

#include <gtest/gtest.h>

#include <future>

#include "../net/loopback.hpp"
#include "counter.hpp"
#include "transport.hpp"

namespace sluice::testing {
namespace {

constexpr int kRequests = 200;
constexpr int kToWarmUp = 10;

// Sends one request again and again. The parameter says whether the URL is secure.
class WarmConnection : public ::testing::TestWithParam<bool>, public Transport::Listener {
 protected:
  void send() {
    exchange.has_ended = false;
    transport->send(exchange);
  }

  void on_ended(std::span<Exchange* const> /*ended*/) override {
    at_start = ++answered == kToWarmUp ? allocations() : at_start;
    if (answered < kRequests && exchange.reply.ok()) {
      return send();
    }
    const std::size_t made = allocations() - at_start;
    transport->close();
    result.set_value(made);
  }
  void on_resolved(std::size_t /*url*/, std::vector<std::string> /*ips*/, const std::string& /*problem*/) override {}
  void on_timer() override {}

  Address address{0, "127.0.0.1"};
  Request request{.method = "POST", .text = std::string(100, 'x')};
  Exchange exchange{
      .address = &address, .authority = "models", .url_target = "/score", .request = &request, .max_reply_bytes = 1000};
  int answered = 0;
  std::size_t at_start = 0;
  std::promise<std::size_t> result;
  std::unique_ptr<Network> network = start_network([](const std::string& what) { FAIL() << what; });
  std::shared_ptr<Transport> transport;
};

TEST_P(WarmConnection, AllocatesNothing) {
  const Identity identity;
  const LoopbackServer server({[&](Peer& peer) {
    if (GetParam()) {
      peer.secure(identity);
    }
    while (!peer.read_head().empty()) {
      peer.reply(200, peer.read(request.text.size()));
    }
  }});
  wire::ServiceConfigT config;
  config.max_connection_age_ms = 600'000;
  config.tls = std::make_unique<wire::TlsT>(wire::TlsT{.trusted = identity.pem()});
  config.urls.push_back(
      std::make_unique<wire::UrlT>(wire::UrlT{.host = "localhost", .port = server.port, .secure = GetParam()}));
  transport = network->open(config, *this);
  network->post([this] { send(); });
  EXPECT_EQ(result.get_future().get(), 0);
  EXPECT_EQ(answered, kRequests);
  network->stop(std::chrono::minutes(1));
}

INSTANTIATE_TEST_SUITE_P(PlainAndSecure, WarmConnection, ::testing::Bool());

}  // namespace
}  // namespace sluice::testing
