#include <pthread.h>

#include <future>
#include <thread>
#include <utility>

#include "asio.hpp"
#include "event_loop.hpp"
#include "name_lookups.hpp"
#include "pool.hpp"
#include "transport.hpp"

namespace sluice {
namespace {

class AsioNetwork final : public Network {
 public:
  explicit AsioNetwork(std::function<void(const std::string&)> on_crash)
      : loop_(std::move(on_crash)), thread_([this] { run(); }) {}

  ~AsioNetwork() override {
    loop_.context().stop();
    thread_.join();
  }

  [[nodiscard]] TimePoint now() const override { return TimePoint::clock::now(); }
  [[nodiscard]] WallTime wall_time() const override { return WallTime::clock::now(); }

  [[nodiscard]] ConnectionCounts connections() const override {
    const std::size_t open = gauges_.open;
    return {open, open - std::min<std::size_t>(open, gauges_.busy)};
  }

  void post(std::function<void()> work) override { asio::post(loop_.context(), std::move(work)); }

  void help() override { loop_.help(); }
  void await(const std::function<bool(Duration)>& wait, Duration longest) override { loop_.await(wait, longest); }

  std::shared_ptr<Transport> open(const wire::ServiceConfigT& config, Transport::Listener& listener) override {
    return std::make_shared<Pool>(loop_.context().get_executor(), gauges_, lookups_, config, listener);
  }

  void stop(Duration deadline) override {
    post([this] { loop_.context().stop(); });
    has_ended_.wait_for(deadline);
  }

 private:
  void run() {
    pthread_setname_np(pthread_self(), "sluice-io");
    loop_.serve();
    ended_.set_value();
  }

  ConnectionGauges gauges_;
  EventLoop loop_;
  NameLookups lookups_{loop_.context().get_executor()};
  std::promise<void> ended_;
  std::future<void> has_ended_ = ended_.get_future();
  std::thread thread_;
};

}  // namespace

std::unique_ptr<Network> start_network(std::function<void(const std::string&)> on_crash) {
  return std::make_unique<AsioNetwork>(std::move(on_crash));
}

}  // namespace sluice
