#include <pthread.h>

#include <boost/asio/executor_work_guard.hpp>
#include <future>
#include <thread>
#include <utility>

#include "asio.hpp"
#include "pool.hpp"
#include "transport.hpp"

namespace sluice {
namespace {

class AsioNetwork final : public Network {
 public:
  explicit AsioNetwork(std::function<void(const std::string&)> on_crash)
      : on_crash_(std::move(on_crash)), thread_([this] { run(); }) {}

  ~AsioNetwork() override {
    context_.stop();
    thread_.join();
  }

  [[nodiscard]] TimePoint now() const override { return TimePoint::clock::now(); }
  [[nodiscard]] WallTime wall_time() const override { return WallTime::clock::now(); }

  [[nodiscard]] ConnectionCounts connections() const override {
    const std::size_t open = gauges_.open;
    return {open, open - std::min<std::size_t>(open, gauges_.busy)};
  }

  void post(std::function<void()> work) override { asio::post(context_, std::move(work)); }

  std::shared_ptr<Transport> open(const wire::ServiceConfigT& config, Transport::Listener& listener) override {
    return std::make_shared<Pool>(context_.get_executor(), gauges_, config, listener);
  }

  void stop(Duration deadline) override {
    post([this] { context_.stop(); });
    has_ended_.wait_for(deadline);
  }

 private:
  void run() {
    pthread_setname_np(pthread_self(), "sluice-io");
    while (!context_.stopped()) {
      try {
        try {
          context_.run();
        } catch (const std::exception& error) {
          on_crash_(error.what());
        }
      } catch (...) {
        // Out of memory even for the report. The process must live on, and the streams' timeouts will end them.
      }
    }
    ended_.set_value();
  }

  ConnectionGauges gauges_;
  asio::io_context context_{1};
  asio::executor_work_guard<Executor> work_ = asio::make_work_guard(context_);
  std::function<void(const std::string&)> on_crash_;
  std::promise<void> ended_;
  std::future<void> has_ended_ = ended_.get_future();
  std::thread thread_;
};

}  // namespace

std::unique_ptr<Network> start_network(std::function<void(const std::string&)> on_crash) {
  return std::make_unique<AsioNetwork>(std::move(on_crash));
}

}  // namespace sluice
