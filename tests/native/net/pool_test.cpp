#include <gtest/gtest.h>
#include <netinet/tcp.h>

#include <future>
#include <optional>

#include "credentials.hpp"
#include "loopback.hpp"
#include "transport.hpp"

namespace sluice {
namespace {

using namespace std::chrono_literals;

testing::AssertionResult has(const std::string& text, std::string_view part) {
  return testing::AssertionResult(text.find(part) != std::string::npos) << text;
}

// The parameter says whether the URL is secure.
class PoolTest : public testing::TestWithParam<bool>, private Transport::Listener {
 protected:
  PoolTest() {
    config_.max_connection_age_ms = 600000;
    config_.tls = std::make_unique<wire::TlsT>(wire::TlsT{.trusted = identity_.pem()});
    config_.urls.push_back(std::make_unique<wire::UrlT>(wire::UrlT{.host = "localhost", .secure = GetParam()}));
  }

  void TearDown() override {
    on_io_thread([&] { std::exchange(transport_, nullptr)->close(); });
    EXPECT_EQ(network_->connections().open, 0U);
    server_.reset();
  }

  wire::UrlT& url() { return *config_.urls.front(); }

  void serve(std::vector<LoopbackServer::Script> scripts) {
    (url().proxy_host.empty() ? url().port : url().proxy_port) = server_.emplace(std::move(scripts)).port;
    transport_ = network_->open(config_, *this);
  }

  void greet(Peer& peer) {
    if (GetParam()) {
      EXPECT_EQ(peer.secure(identity_), "localhost");
    }
  }

  template <typename Work>
  void on_io_thread(const Work& work) {
    auto done = std::make_shared<std::promise<void>>();
    network_->post([&work, done] {
      work();
      done->set_value();
    });
    done->get_future().wait();
  }

  void start(Request request, bool needs_new_connection = false) {
    on_io_thread([&] {
      ended_ = {};
      request_ = std::move(request);
      exchange_ = {.address = &address_,
                   .authority = "models",
                   .url_target = "/score",
                   .request = &request_,
                   .max_reply_bytes = 1 << 24,
                   .credentials = credentials_ ? &*credentials_ : nullptr,
                   .needs_new_connection = needs_new_connection};
      transport_->send(exchange_);
    });
  }

  // The reply's body, or the failure.
  std::string finish() {
    ended_.get_future().wait();
    return exchange_.failure ? exchange_.failure->message : exchange_.reply.body;
  }

  std::string send(Request request = {.method = "GET"}) {
    start(std::move(request));
    return finish();
  }

  Identity identity_;
  wire::ServiceConfigT config_;
  std::optional<Credentials> credentials_;
  bool sends_again_at_once_ = false;
  Request request_;
  Exchange exchange_;
  std::shared_ptr<Transport> transport_;

 private:
  void on_resolved(std::size_t /*url*/, std::vector<std::string> /*ips*/, const std::string& /*problem*/) override {}
  void on_ended(std::span<Exchange* const> /*ended*/) override {
    if (std::exchange(sends_again_at_once_, false)) {
      exchange_.reply.clear();
      transport_->send(exchange_);
      transport_->close_old_connections({});
    } else {
      ended_.set_value();
    }
  }
  void on_timer() override {}

  Address address_{0, "127.0.0.1"};
  std::promise<void> ended_;
  std::optional<LoopbackServer> server_;
  std::unique_ptr<Network> network_ = start_network([](const std::string& what) { FAIL() << what; });
};

TEST_P(PoolTest, FindsACloseThatCameWithTheLastReply) {
  std::array<std::promise<void>, 2> asked;
  std::array<std::promise<void>, 2> loop_is_held;
  std::array<std::promise<void>, 2> closed;
  const auto reply_while_held = [&](Peer& peer, std::size_t round) {
    greet(peer);
    peer.read_head();
    asked[round].set_value();
    loop_is_held[round].get_future().wait();
    peer.reply(200, "last");
  };
  serve({[&](Peer& peer) {
           reply_while_held(peer, 0);
           peer.stop_writing();
           closed[0].set_value();
           peer.await_close();
         },
         [&](Peer& peer) {
           reply_while_held(peer, 1);
           peer.reset();
           closed[1].set_value();
         }});
  for (std::size_t round = 0; round < 2; ++round) {
    start({.method = "GET"});
    asked[round].get_future().wait();
    on_io_thread([&] {
      sends_again_at_once_ = true;
      loop_is_held[round].set_value();
      closed[round].get_future().wait();
    });
    EXPECT_TRUE(has(finish(), "closed the connection"));
    EXPECT_TRUE(exchange_.was_stale);
  }
}

TEST_P(PoolTest, OneConnectionCarriesBodiesOfAnySize) {
  static constexpr std::array<std::size_t, 5> kSizes{0, 1, 16384, 140000, 5000000};
  serve({[&](Peer& peer) {
    greet(peer);
    for (const std::size_t size : kSizes) {
      EXPECT_TRUE(has(peer.read_head(), "Content-Length: " + std::to_string(size + 4) + "\r\n"));
      peer.reply(200, peer.read(size + 4));
    }
  }});
  for (const std::size_t size : kSizes) {
    std::string values;
    for (std::size_t n = 0; values.size() < size; ++n) {
      values += std::to_string(n * n);
    }
    values.resize(size);
    EXPECT_TRUE(send({.method = "PUT", .text = "text", .borrowed = std::as_bytes(std::span(values))}) ==
                "text" + values);
  }
}

TEST_P(PoolTest, ASilentConnectionIsProbedBeforeANatForgetsIt) {
  serve({[&](Peer& peer) {
    greet(peer);
    peer.read_head();
    EXPECT_EQ(peer.client_option(SOL_SOCKET, SO_KEEPALIVE), 1);
    EXPECT_EQ(peer.client_option(IPPROTO_TCP, TCP_KEEPIDLE), 30);
    peer.reply(200, "scores");
  }});
  EXPECT_EQ(send(), "scores");
}

TEST_P(PoolTest, AKeptConnectionThatClosesIsReportedAsStale) {
  const auto answer_once = [&](Peer& peer) {
    greet(peer);
    peer.read_head();
    peer.reply(200, "scores");
    peer.read_head();
  };
  serve({answer_once, answer_once});
  EXPECT_EQ(send(), "scores");
  EXPECT_TRUE(has(send(), "closed the connection without a reply"));
  EXPECT_TRUE(exchange_.was_stale);
  start({.method = "GET"}, true);
  EXPECT_EQ(finish(), "scores");
}

TEST_P(PoolTest, AnErrorIsReadWhileTheBodyIsBeingWritten) {
  serve({[&](Peer& peer) {
    greet(peer);
    peer.read_head();
    peer.reply(413, "too large");
    peer.await_close();
  }});
  EXPECT_EQ(send({.method = "PUT", .text = std::string(1 << 24, 'x')}), "too large");
}

TEST_P(PoolTest, TheProxyAloneGetsItsLogin) {
  url().port = 8443;
  url().proxy_host = "proxy";
  url().proxy_authorization = "Basic login";
  serve({[&](Peer& peer) {
    const std::string head = peer.read_head();
    EXPECT_TRUE(head.starts_with(GetParam() ? "CONNECT localhost:8443 " : "GET http://localhost:8443/score ")) << head;
    EXPECT_TRUE(has(head, "Proxy-Authorization: Basic login\r\n"));
    if (GetParam()) {
      peer.write("HTTP/1.0 200 Connection established\r\n\r\n");
      greet(peer);
      EXPECT_EQ(peer.read_head(), "GET /score HTTP/1.1\r\nHost: models\r\nUser-Agent: sluice\r\n\r\n");
    }
    peer.reply(200, "scores");
  }});
  EXPECT_EQ(send(), "scores");
}

TEST_P(PoolTest, TheWrongSchemeIsNamed) {
  serve({[&](Peer& peer) {
    peer.read(1);
    peer.write(GetParam() ? "HTTP/1.1 400 Bad Request\r\n\r\n" : std::string_view("\x15\x03\x03\x00\x02\x02\x0a", 7));
    peer.await_close();
  }});
  EXPECT_TRUE(has(send(), GetParam() ? "write http://" : "Write https://"));
  EXPECT_TRUE(exchange_.failure_is_final);
}

TEST_P(PoolTest, TheUsersHeadersReplaceTheRequestsOwn) {
  credentials_.emplace(wire::CredentialsT{.headers = "user-agent: job\r\nx-version: 2\r\n"});
  serve({[&](Peer& peer) {
    greet(peer);
    peer.reply(200, peer.read_head());
  }});
  EXPECT_EQ(send({.method = "GET",
                  .target = {.path_suffix = "/7", .query = "a=b"},
                  .headers = {{"X-Version", "1"}, {"Accept", "text/csv"}}}),
            "GET /score/7?a=b HTTP/1.1\r\nHost: models\r\nAccept: text/csv\r\nuser-agent: job\r\nx-version: 2\r\n\r\n");
}

INSTANTIATE_TEST_SUITE_P(PlainAndTls, PoolTest, testing::Bool());

using TlsTest = PoolTest;

TEST_P(TlsTest, AnotherCertificateOfTheSameNameIsRefused) {
  serve({[](Peer& peer) { EXPECT_EQ(peer.secure(Identity()), ""); }});
  EXPECT_TRUE(has(send(), "has a certificate that"));
  EXPECT_TRUE(exchange_.failure_is_final);
}

INSTANTIATE_TEST_SUITE_P(Tls, TlsTest, testing::Values(true));

}  // namespace
}  // namespace sluice
