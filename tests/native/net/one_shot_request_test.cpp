#include "one_shot_request.hpp"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "loopback.hpp"

namespace sluice {
namespace {

struct Asked {
  std::string method;
  std::string body_file;
  std::string reply_file;
};

// The parameter says whether the URL is secure.
class OneShotRequestTest : public testing::TestWithParam<bool> {
 protected:
  OneShotRequestTest() {
    for (std::size_t line = 0; content_.size() < 1'000'000; ++line) {
      content_ += std::to_string(line) + '\n';
    }
  }

  void TearDown() override { std::filesystem::remove(file_); }

  // Without a script, nothing listens.
  wire::PostResultT ask(const Asked& asked, const LoopbackServer::Script& script) {
    std::optional<LoopbackServer> server(std::vector<LoopbackServer::Script>{[&](Peer& peer) {
      if (script) {
        (void)(GetParam() ? peer.secure(identity_) : "");
        head_ = peer.read_head();
        script(peer);
      }
    }});
    wire::PostT post;
    post.method = asked.method;
    post.body_file = asked.body_file;
    post.reply_file = asked.reply_file;
    post.service = std::make_unique<wire::ServiceConfigT>();
    post.service->tls = std::make_unique<wire::TlsT>(wire::TlsT{.trusted = identity_.pem()});
    post.service->urls.push_back(std::make_unique<wire::UrlT>(
        wire::UrlT{.host = "localhost", .port = server->port, .target = "/files", .secure = GetParam()}));
    post.credentials = std::make_unique<wire::CredentialsT>();
    post.timeout_ms = 60'000;
    if (!script) {
      server.reset();
    }
    return post_and_wait(*network_, std::move(post));
  }

  [[nodiscard]] std::string stored() const { return (std::ostringstream() << std::ifstream(file_).rdbuf()).str(); }

  const std::string file_ = testing::TempDir() + "sluice-one-shot-" + std::to_string(getpid());
  std::string content_;
  std::string head_;

 private:
  Identity identity_;
  std::unique_ptr<Network> network_ = start_network([](const std::string& what) { ADD_FAILURE() << what; });
};

TEST_P(OneShotRequestTest, SendsAFile) {
  std::ofstream(file_) << content_;
  const wire::PostResultT result = ask({.body_file = file_}, [&](Peer& peer) {
    peer.reply(200, peer.read(content_.size()) == content_ ? "whole" : "changed");
  });
  EXPECT_EQ(result.body, "whole");
  EXPECT_TRUE(head_.starts_with("POST /files ")) << head_;
}

TEST_P(OneShotRequestTest, WritesOnlyASuccessToItsFile) {
  EXPECT_EQ(ask({.method = "GET", .reply_file = file_}, [&](Peer& peer) { peer.reply(200, content_); }).body, "");
  EXPECT_EQ(stored(), content_);
  EXPECT_EQ(ask({.method = "GET", .reply_file = file_}, [](Peer& peer) { peer.reply(404, "gone"); }).body, "gone");
  EXPECT_EQ(stored(), "");
}

TEST_P(OneShotRequestTest, FailsWhereItsFileCannotBeWritten) {
  const wire::PostResultT result =
      ask({.method = "GET", .reply_file = file_ + "/none"}, [](Peer& peer) { peer.reply(200, "lines"); });
  EXPECT_EQ(result.status, 0);
  EXPECT_TRUE(result.is_final);
}

TEST_P(OneShotRequestTest, TellsALostReplyFromARequestThatNeverLeft) {
  const wire::PostResultT lost = ask({}, [](Peer& /*peer*/) {});
  EXPECT_EQ(lost.status, 0);
  EXPECT_FALSE(lost.is_unsent);
  EXPECT_TRUE(ask({}, nullptr).is_unsent);
}

INSTANTIATE_TEST_SUITE_P(PlainAndSecure, OneShotRequestTest, testing::Bool());

}  // namespace
}  // namespace sluice
