#include "runtime.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "identity.hpp"
#include "log.hpp"
#include "one_shot_request.hpp"

#include "spare_buffers.hpp"

namespace sluice {
namespace {

using std::chrono::milliseconds;

void check(const wire::StreamConfigT& config) {
  if (!config.service || config.service->urls.empty() || !config.protocol || config.inputs.empty() ||
      config.outputs.empty() || config.max_memory == 0 || config.max_batch_bytes == 0) {
    throw std::invalid_argument("the stream's configuration is incomplete");
  }
}

Prices prices_of(const wire::StreamConfigT& config) {
  const wire::PricesT own = config.prices ? *config.prices : wire::PricesT{};
  return {own.input, own.cached_input, own.cache_write, own.output, own.request, own.discount};
}

StreamContext::Settings settings_of(const wire::StreamConfigT& config, const std::shared_ptr<Model>& model,
                                    const std::shared_ptr<RequestProfile>& profile) {
  return {.timeouts = {milliseconds(config.request_timeout_ms), milliseconds(config.retry_deadline_ms),
                       milliseconds(config.startup_timeout_ms)},
          .limits = {config.concurrency, config.max_requests_per_second, config.max_rows_per_second,
                     config.max_tokens_per_minute / 60, config.leased},
          .max_reply_bytes = config.max_reply_bytes,
          .model = model,
          .has_scored = {profile, &profile->has_scored},
          .has_query_scored = profile->success_of(config.query),
          .credentials = config.credentials ? std::make_shared<Credentials>(*config.credentials) : nullptr,
          .budget = config.budget,
          .prices = prices_of(config),
          .logs_attempts = config.logs_attempts,
          .is_alone = config.is_alone};
}

}  // namespace

Runtime::Runtime(CodecFactory* make_codec, ErrorTable common_errors, const NetworkFactory& make_network)
    : make_codec_(make_codec),
      common_errors_(std::move(common_errors)),
      network_(make_network([this](const std::string& what) {
        log::write(log::Level::kError, "The I/O thread failed: " + what);
        fail_all({FailureKind::kInternal, "the engine failed: " + what});
      })) {}

Runtime::~Runtime() { shutdown(std::chrono::minutes(1)); }

std::int64_t Runtime::open(wire::StreamConfigT config) {
  check(config);
  const std::scoped_lock lock(mutex_);
  if (is_shut_down_) {
    throw StreamError(FailureKind::kClosed, "the JVM is shutting down.");
  }
  const std::string key = service_key(config);
  auto found = services_.find(key);
  if (found == services_.end()) {
    auto service =
        std::make_shared<Service>(*network_, memory_, *config.service, [this](Service& unused) { retire(unused); });
    found = services_.emplace(key, Shared{.service = std::move(service), .id = last_id_ + 1}).first;
    log::write(log::Level::kInfo, "Opened a pool for " + config.service->urls.front()->display + ".");
  }
  Shared& shared = found->second;
  std::erase_if(shared.models, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<Model>& known = shared.models[model_key(config)];
  std::shared_ptr<Model> model = known.lock();
  if (!model) {
    known = model = std::make_shared<Model>(*config.service);
  }
  std::shared_ptr<RequestProfile> profile = model->profile(profile_key(config));
  auto context = std::make_shared<StreamContext>(settings_of(config, model, profile));
  context->errors = common_errors_;
  context->opened_at = network_->now();
  context->keeps_bad_rows = config.keep_failed_rows;
  context->has_substitute = config.has_substitute;
  context->has_peer = config.has_peer;
  context->max_attempts = config.max_attempts;
  auto stream = std::make_shared<Stream>(
      StreamSetup{std::move(config), memory_, shared.service, std::move(model), std::move(profile), std::move(context)},
      make_codec_, *network_);
  streams_.emplace(++last_id_, Open{std::move(stream), &shared});
  ++shared.streams;
  apply_memory_limit();
  return last_id_;
}

std::shared_ptr<Stream> Runtime::find(std::int64_t id) const {
  const std::scoped_lock lock(mutex_);
  const auto found = streams_.find(id);
  if (found == streams_.end()) {
    throw std::invalid_argument("the stream is closed");
  }
  return found->second.stream;
}

void Runtime::close(std::int64_t id) {
  // Destroyed after the lock is released.
  decltype(streams_)::node_type closed;
  const std::scoped_lock lock(mutex_);
  closed = streams_.extract(id);
  if (closed) {
    --closed.mapped().shared->streams;
    apply_memory_limit();
  }
}

void Runtime::await_any(std::span<const std::int64_t> ids, Duration longest) const {
  const auto bell = std::make_shared<Doorbell>();
  for (const std::int64_t id : ids) {
    find(id)->ring_on_news(bell);
  }
  network_->await([&](Duration time) { return bell->wait(time); }, longest);
}

std::int64_t Runtime::service_of(std::int64_t stream) const {
  const std::scoped_lock lock(mutex_);
  const auto found = streams_.find(stream);
  if (found == streams_.end()) {
    throw std::invalid_argument("the stream is closed");
  }
  return found->second.shared->id;
}

std::shared_ptr<Service> Runtime::find_service(std::int64_t id) const {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find(services_, id, [](const auto& entry) { return entry.second.id; });
  return found == services_.end() ? nullptr : found->second.service;
}

void Runtime::apply_memory_limit() {
  memory_.streams = streams_.size();
  const auto smallest = std::ranges::min_element(streams_, {}, [](const auto& entry) {
    const wire::StreamConfigT& config = entry.second.stream->config();
    return std::pair(!config.max_memory_is_explicit, config.max_memory);
  });
  if (smallest != streams_.end()) {
    memory_.limit = smallest->second.stream->config().max_memory;
  }
}

void Runtime::retire(Service& service) {
  const std::scoped_lock lock(mutex_);
  const auto is_unused = [&](const auto& entry) {
    return entry.second.service.get() == &service && entry.second.streams == 0;
  };
  if (std::erase_if(services_, is_unused) > 0) {
    service.close();
  }
  if (services_.empty()) {
    SpareBuffers::of_process().keep_at_most(0);
  }
}

wire::PostResultT Runtime::post(wire::PostT request) { return post_and_wait(*network_, std::move(request)); }

wire::GaugesT Runtime::gauges() const {
  const std::scoped_lock lock(mutex_);
  const ConnectionCounts connections = network_->connections();
  wire::GaugesT gauges;
  gauges.streams = static_cast<std::int64_t>(streams_.size());
  gauges.connections = static_cast<std::int64_t>(connections.open);
  gauges.idle_connections = static_cast<std::int64_t>(connections.idle);
  gauges.bytes = static_cast<std::int64_t>(memory_.held.load());
  for (const auto& [key, shared] : services_) {
    gauges.requests += static_cast<std::int64_t>(shared.service->requests());
  }
  return gauges;
}

void Runtime::fail_all(const Failure& reason) {
  const std::scoped_lock lock(mutex_);
  for (const auto& [id, open] : streams_) {
    open.stream->cancel(reason);
  }
}

void Runtime::shutdown(Duration deadline) {
  {
    const std::scoped_lock lock(mutex_);
    if (std::exchange(is_shut_down_, true)) {
      return;
    }
  }
  fail_all({FailureKind::kClosed, "the JVM is shutting down."});
  network_->post([this] {
    const std::scoped_lock lock(mutex_);
    for (const auto& [key, shared] : services_) {
      shared.service->close();
    }
  });
  network_->stop(deadline);
}

}  // namespace sluice
