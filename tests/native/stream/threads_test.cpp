// Real threads and sockets, for the sanitizers' sake. The policy has its tests in the simulation.

#include <arpa/inet.h>
#include <gmock/gmock.h>
#include <sys/socket.h>
#include <unistd.h>

#include <atomic>
#include <list>
#include <thread>

#include "partition.hpp"

namespace sluice::testing {
namespace {

using namespace std::chrono_literals;

// Serves the test model on loopback, with a thread for each connection.
class ModelServer {
 public:
  ModelServer() {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    EXPECT_EQ(bind(listener_, reinterpret_cast<sockaddr*>(&address), size), 0);
    EXPECT_EQ(listen(listener_, 128), 0);
    getsockname(listener_, reinterpret_cast<sockaddr*>(&address), &size);
    port = ntohs(address.sin_port);
    acceptor_ = std::thread([this] {
      for (int peer = 0; (peer = accept(listener_, nullptr, nullptr)) >= 0;) {
        peers_.emplace_back([this, peer] { serve(peer); });
      }
    });
  }

  ~ModelServer() {
    shutdown(listener_, SHUT_RDWR);
    acceptor_.join();
    close(listener_);
  }

  std::uint16_t port = 0;
  std::atomic<bool> stalls = false;
  // Every nth request gets its connection closed in place of a reply.
  std::atomic<int> drops_every = 0;
  std::atomic<int> requests = 0;
  // From the 100th on, JSON replies are this long.
  std::atomic<std::size_t> late_reply_bytes = 0;

 private:
  void serve(int peer) {
    std::string head;
    for (char c = 0; recv(peer, &c, 1, 0) == 1;) {
      head += c;
      if (!head.ends_with("\r\n\r\n")) {
        continue;
      }
      const std::size_t bytes = std::stoul(head.substr(head.find("Content-Length:") + 15));
      const bool is_json = std::exchange(head, {}).starts_with("POST");
      std::vector<float> rows((bytes / sizeof(float)) + 1);
      recv(peer, rows.data(), bytes, MSG_WAITALL);
      const int number = ++requests;
      if (drops_every > 0 && number % drops_every == 0) {
        break;
      }
      std::ranges::transform(rows, rows.begin(), score_of);
      const std::string body = is_json ? "[7]" + std::string(number < 100 ? 0 : late_reply_bytes.load(), ' ')
                                       : std::string(reinterpret_cast<const char*>(rows.data()), bytes);
      const std::string reply = "HTTP/1.1 200 OK\r\nContent-Length: " + std::to_string(body.size()) + "\r\n\r\n" + body;
      send(peer, reply.data(), stalls ? 0 : reply.size(), MSG_NOSIGNAL);
    }
    close(peer);
  }

  int listener_ = socket(AF_INET, SOCK_STREAM, 0);
  std::list<std::jthread> peers_;
  std::thread acceptor_;
};

class Threads : public ::testing::Test {
 protected:
  wire::StreamConfigT config(std::uint32_t batch_size) const {
    wire::StreamConfigT made = stream_config({"127.0.0.1"}, server.port);
    made.batch_size = batch_size;
    return made;
  }

  static void finish(Partition& partition) {
    while (!partition.is_closed()) {
      partition.step(100ms);
    }
  }

  void await_request() const {
    while (server.requests == 0) {
      std::this_thread::yield();
    }
  }

  ModelServer server;
  Runtime runtime{make_codec, common_errors()};
};

TEST_F(Threads, TasksThatFinishAndTasksThatLeaveShareAPool) {
  server.drops_every = 50;
  std::vector<std::jthread> tasks;
  tasks.reserve(6);
  for (std::uint32_t task = 0; task < 6; ++task) {
    tasks.emplace_back([&, task] {
      for (std::size_t round = 0; round < 10; ++round) {
        Partition partition(runtime, config(task * 7), 0, 500);
        for (std::size_t steps = 0; !partition.is_closed() && (round % 2 == 0 || steps < round); ++steps) {
          partition.step(100ms);
        }
        EXPECT_TRUE(round % 2 == 1 || partition.rows_out == 500);
        for (std::size_t row = 0; row < partition.outcomes.size(); ++row) {
          ASSERT_EQ(partition.outcomes[row].score, score_of(static_cast<float>(row)));
        }
      }
    });
  }
  tasks.clear();
  runtime.shutdown(1min);
  const wire::GaugesT left = runtime.gauges();
  EXPECT_THAT((std::vector{left.streams, left.requests, left.connections, left.bytes}), ::testing::Each(0));
}

TEST_F(Threads, ACancelWakesATaskThatWaitsForAStalledServer) {
  server.stalls = true;
  Partition partition(runtime, config(10), 0, 10);
  ASSERT_TRUE(partition.step());
  const std::jthread killer([&] {
    await_request();
    runtime.find(partition.id())->cancel({FailureKind::kClosed, "killed"});
  });
  partition.step(1h);
  EXPECT_EQ(partition.failure.value().message, "killed");
}

TEST_F(Threads, ShutdownFailsWaitersAndRefusesNewStreams) {
  server.stalls = true;
  Partition partition(runtime, config(10), 0, 1000);
  std::jthread task([&] { finish(partition); });
  await_request();
  runtime.shutdown(1min);
  task.join();
  EXPECT_EQ(partition.failure.value().kind, "closed");
  EXPECT_THROW(runtime.open(config(10)), StreamError);
}

TEST_F(Threads, RepliesThatTurnOutLargeAreReadAsMemoryAllows) {
  constexpr std::size_t kReply = std::size_t{512} * 1024;
  server.late_reply_bytes = kReply;
  wire::StreamConfigT small = config(1);
  small.protocol->name = "json";
  small.concurrency = 16;
  small.max_memory = 4 * kReply;
  Partition partition(runtime, small, 0, 140);
  std::int64_t most = 0;
  while (!partition.is_closed()) {
    partition.step(100ms);
    std::this_thread::yield();
    most = std::max(most, runtime.gauges().bytes);
  }
  EXPECT_EQ(partition.rows_out, 140);
  EXPECT_EQ(server.requests, 140);
  EXPECT_THAT(most, ::testing::AllOf(::testing::Gt(kReply / 2), ::testing::Lt(6 * kReply)));
}

TEST_F(Threads, MisuseIsRefused) {
  EXPECT_THROW(runtime.open({}), std::invalid_argument);
  const std::int64_t id = runtime.open(config(10));
  EXPECT_THROW(runtime.find(id)->lend(8, 16), std::invalid_argument);
  runtime.close(id);
  runtime.close(id);
  EXPECT_THROW(runtime.find(id), std::invalid_argument);
  EXPECT_GT(runtime.open(config(10)), id);
}

TEST_F(Threads, AResendAfterAClosedConnectionWaitsForTheRateLimit) {
  server.drops_every = 2;
  wire::StreamConfigT limited = config(1);
  limited.concurrency = 1;
  limited.max_requests_per_second = 50;
  const auto start = std::chrono::steady_clock::now();
  Partition partition(runtime, limited, 0, 10);
  finish(partition);
  EXPECT_EQ(partition.rows_out, 10);
  EXPECT_EQ(server.requests, 19);
  EXPECT_GE(std::chrono::steady_clock::now() - start, 17 * 20ms);
}

}  // namespace
}  // namespace sluice::testing
