// The engine's part of a small request, on a network that allocates nothing itself.

#include <gtest/gtest.h>

#include "counter.hpp"
#include "partition.hpp"

namespace sluice::testing {
namespace {

// Answers all that is in flight at each turn, and a turn takes 200 µs.
class InstantNetwork final : public Network {
 public:
  explicit InstantNetwork(const Reply& reply) : reply_(reply) {}

  void turn() {
    now_ += std::chrono::microseconds(200);
    posted_.swap(running_);
    for (const auto& work : running_) {
      work();
    }
    running_.clear();
    pool_->sent.swap(ended_);
    for (Exchange* exchange : ended_) {
      exchange->connected = true;
      exchange->reply = reply_;
    }
    pool_->listener->on_ended(ended_);
    ended_.clear();
  }

  [[nodiscard]] TimePoint now() const override { return now_; }
  [[nodiscard]] WallTime wall_time() const override { return {}; }
  [[nodiscard]] ConnectionCounts connections() const override { return {}; }
  void post(std::function<void()> work) override { posted_.push_back(std::move(work)); }
  void stop(Duration /*deadline*/) override { turn(); }

  std::shared_ptr<Transport> open(const wire::ServiceConfigT& /*config*/, Transport::Listener& listener) override {
    pool_->network = this;
    pool_->listener = &listener;
    return pool_;
  }

 private:
  struct Pool final : Transport {
    void resolve(std::size_t url) override {
      network->post([this, url] { listener->on_resolved(url, {"10.0.0.1"}, {}); });
    }
    void send(Exchange& exchange) override { sent.push_back(&exchange); }
    void abort(Exchange& exchange) override { std::erase(sent, &exchange); }
    void resume(Exchange& /*exchange*/) override {}
    void set_timer(TimePoint /*time*/) override {}
    void close_old_connections(TimePoint /*now*/) override {}
    void close() override { sent.clear(); }

    Network* network = nullptr;
    Listener* listener = nullptr;
    std::vector<Exchange*> sent;
  };

  const Reply& reply_;
  TimePoint now_{std::chrono::hours(1)};
  std::shared_ptr<Pool> pool_ = std::make_shared<Pool>();
  std::vector<std::function<void()>> posted_;
  std::vector<std::function<void()>> running_;
  std::vector<Exchange*> ended_;
};

// A block of some two hundred requests allocates about fifty times, with this test's own part.
void expect_none_for_each_request(wire::StreamConfigT config, const std::string& body) {
  constexpr std::size_t kRows = 5000;
  const Reply reply{200, {{"Content-Type", "application/octet-stream"}, {"Server", "a name that is not short"}}, body};
  InstantNetwork* network = nullptr;
  Runtime runtime(make_codec, common_errors(), [&](const auto& /*on_crash*/) {
    auto made = std::make_unique<InstantNetwork>(reply);
    network = made.get();
    return made;
  });
  config.batch_size = 1;
  config.concurrency = 16;
  Partition partition(runtime, std::move(config), 0, 10 * kRows);
  partition.keeps_rows = false;
  const auto run_until = [&](std::size_t rows) {
    while (partition.rows_out < rows && !partition.failure) {
      network->turn();
      partition.step();
    }
    return std::pair(allocations(), partition.rows_out);
  };
  const auto [made_before, rows_before] = run_until(kRows);
  const auto [made, rows] = run_until(2 * kRows);
  ASSERT_FALSE(partition.failure) << partition.failure->message;
  EXPECT_LT(static_cast<double>(made - made_before) / static_cast<double>(rows - rows_before), 0.35);
}

wire::StreamConfigT for_records(const std::string& protocol, const std::string& target) {
  wire::StreamConfigT config = stream_config({"models"});
  config.protocol->name = protocol;
  config.protocol->single_row = true;
  config.protocol->output_name = "score";
  config.service->urls.front()->target = target;
  config.inputs.front()->name = "a_feature_with_a_long_name";
  return config;
}

constexpr const char* kRecord = R"({"id":1,"name":"a name that is not short","tags":["a","b"],"score":0.5})";

TEST(SteadyStream, OfRawRows) { expect_none_for_each_request(stream_config({"models"}), std::string(4, '\0')); }

TEST(SteadyStream, OfGets) {
  expect_none_for_each_request(for_records("rest", "/users/{a_feature_with_a_long_name}"), kRecord);
}

TEST(SteadyStream, OfPostedRecords) {
  expect_none_for_each_request(for_records("rest", "/score"), kRecord);
  expect_none_for_each_request(for_records("json", "/score"), kRecord);
}

}  // namespace
}  // namespace sluice::testing
