#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <unordered_map>

#include "memory.hpp"
#include "service.hpp"
#include "stream.hpp"

namespace sluice {

// A process's streams, and what they share. Any thread may call it. An unknown id throws std::invalid_argument.
class Runtime {
 public:
  using NetworkFactory = std::function<std::unique_ptr<Network>(std::function<void(const std::string&)> on_crash)>;

  // `common_errors` hold for every protocol, after its own.
  Runtime(CodecFactory* make_codec, ErrorTable common_errors, const NetworkFactory& make_network = start_network);
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  ~Runtime();

  // Ids are never reused. Throws StreamError after shutdown(), or if the service cannot be set up.
  std::int64_t open(wire::StreamConfigT config);
  std::shared_ptr<Stream> find(std::int64_t id) const;
  // Does nothing for an id that is closed already.
  void close(std::int64_t id);

  // For a task with several streams. Returns early once one of them has something new.
  void await_any(std::span<const std::int64_t> ids, Duration longest) const;

  // A service's id is that of the stream that opened it, and outlasts that stream.
  [[nodiscard]] std::int64_t service_of(std::int64_t stream) const;
  // Null once the service has expired.
  [[nodiscard]] std::shared_ptr<Service> find_service(std::int64_t id) const;

  // Blocks for one request that belongs to no stream, such as that for a token.
  wire::PostResultT post(wire::PostT request);

  [[nodiscard]] wire::GaugesT gauges() const;

  // Refuses new streams, fails the open ones, and waits at most `deadline` for the I/O thread. It frees nothing that a
  // task may still use.
  void shutdown(Duration deadline);

 private:
  struct Shared {
    std::shared_ptr<Service> service;
    std::int64_t id = 0;
    // Kept alive by their streams, and for a while by the service.
    std::map<std::string, std::weak_ptr<Model>> models;
    std::size_t streams = 0;
  };

  struct Open {
    std::shared_ptr<Stream> stream;
    Shared* shared;
  };

  void fail_all(const Failure& reason);
  void retire(Service& service);
  void apply_memory_limit();

  CodecFactory* make_codec_;
  ErrorTable common_errors_;
  Memory memory_;
  std::unique_ptr<Network> network_;
  mutable std::mutex mutex_;
  std::map<std::string, Shared> services_;
  std::unordered_map<std::int64_t, Open> streams_;
  std::int64_t last_id_ = 0;
  bool is_shut_down_ = false;
};

}  // namespace sluice
