#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "clock.hpp"
#include "exchange.hpp"
#include "wire.hpp"

namespace sluice {

// One service's connections. Only the I/O thread uses it, and it never calls its listener from within a call to it.
class Transport {
 public:
  class Listener {
   public:
    virtual ~Listener() = default;
    // `problem` says why `ips` is empty.
    virtual void on_resolved(std::size_t url, std::vector<std::string> ips, const std::string& problem) = 0;
    // All that have ended in one turn of the loop. One that is aborted during this call becomes null.
    virtual void on_ended(std::span<Exchange* const> ended) = 0;
    virtual void on_timer() = 0;
    // A reply will take this many bytes, which is past its allowance. After false, it is not read until resume().
    virtual bool admit_reply(Exchange& /*exchange*/, std::size_t /*bytes*/) { return true; }
  };

  virtual ~Transport() = default;

  virtual void resolve(std::size_t url) = 0;
  // For a host that a row or a reply has named. The listener hears its `number` in place of a URL's.
  virtual void resolve_host(std::size_t /*number*/, const std::string& /*name*/) {}
  virtual void send(Exchange& exchange) = 0;
  // Closes the exchange's connection. The listener hears no more of it.
  virtual void abort(Exchange& exchange) = 0;
  virtual void resume(Exchange& exchange) = 0;
  // Replaces the time given before.
  virtual void set_timer(TimePoint time) = 0;
  // Call it several times a second. It also finds those that the server has closed unnoticed.
  virtual void close_old_connections(TimePoint now) = 0;
  // The listener hears nothing more.
  virtual void close() = 0;
};

struct ConnectionCounts {
  std::size_t open = 0;
  std::size_t idle = 0;
};

// The I/O thread and its clocks. Any thread may call it. Tests put a simulated one in its place.
class Network {
 public:
  virtual ~Network() = default;

  [[nodiscard]] virtual TimePoint now() const = 0;
  [[nodiscard]] virtual WallTime wall_time() const = 0;
  [[nodiscard]] virtual ConnectionCounts connections() const = 0;

  virtual void post(std::function<void()> work) = 0;

  // A task's thread may do the I/O thread's work in these two, so it must hold no lock.

  // Does what is ready.
  virtual void help() {}
  // Returns early when something may have happened. `wait` sleeps for at most its argument, and tells of news.
  // It is asked often without any time, which must be cheap.
  virtual void await(const std::function<bool(Duration)>& wait, Duration longest) { wait(longest); }

  // Throws StreamError for a configuration that cannot work.
  virtual std::shared_ptr<Transport> open(const wire::ServiceConfigT& config, Transport::Listener& listener) = 0;

  // Runs what was posted, and waits at most `deadline` for the thread to end.
  virtual void stop(Duration deadline) = 0;
};

// Starts the I/O thread. `on_crash` hears of an exception that escaped a handler, and the thread goes on.
std::unique_ptr<Network> start_network(std::function<void(const std::string&)> on_crash);

}  // namespace sluice
