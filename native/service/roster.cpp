#include "roster.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <utility>

#include "log.hpp"

namespace sluice {
namespace {

// What was learned of a model outlives the gaps between a job's stages and a stream's micro-batches.
constexpr Duration kUnusedLife = std::chrono::minutes(10);

// Each request takes a file descriptor, and the executor needs its own.
std::size_t most_concurrency() {
  constexpr rlim_t kMost = 4096;
  rlimit files{kMost, kMost};
  getrlimit(RLIMIT_NOFILE, &files);
  return std::clamp<rlim_t>(files.rlim_cur / 2, 1, kMost);
}

}  // namespace

ModelQueue* Roster::queue_of(const Caller& stream) const {
  const auto member = std::ranges::find_if(members_, [&](const Member& each) { return each.stream.get() == &stream; });
  return member == members_.end() ? nullptr : member->queue;
}

ModelQueue& Roster::add(std::shared_ptr<StreamContext> stream, const DnsCache& addresses, TimePoint now) {
  const std::shared_ptr<ModelStatus>& model = stream->settings().model;
  auto queue = std::ranges::find(queues_, model, &ModelQueue::model);
  if (queue == queues_.end()) {
    std::vector<FleetUrl> urls;
    for (const wire::UrlT& url : model->urls) {
      urls.push_back({url.display, url.fallback});
    }
    const auto seed = static_cast<std::uint32_t>(now.time_since_epoch().count());
    queue = queues_.insert(queues_.end(), {model, Dispatcher(std::move(urls), retry_budget_, most_concurrency(), seed),
                                           HostDispatcher(most_concurrency(), addresses.interval(), seed), now});
    for (std::size_t url = 0; url < addresses.urls(); ++url) {
      if (const auto& ips = addresses.ips(url)) {
        queue->dispatcher.fleet().set_addresses(url, *ips);
      }
    }
  }
  if (model->streams++ == 0 && !stream->has_query_scored()) {
    queue->dispatcher.flow().begin_query();
    queue->small_tasks = {};
  }
  queue->dispatcher.flow().set_alone(stream->settings().is_alone);
  members_.push_back({std::move(stream), &*queue});
  fix_concurrency();
  return *queue;
}

void Roster::remove(const Caller& stream, TimePoint now) {
  ModelQueue& queue = *queue_of(stream);
  queue.dispatcher.withdraw(stream);
  queue.hosts.withdraw(stream, now);
  queue.used_at = now;
  const StreamContext& task = static_cast<const StreamContext&>(stream);
  const std::size_t room = limits().has_rate() || queue.model->has_url_column()
                               ? 0
                               : queue.dispatcher.flow().concurrency() / queue.model->streams;
  if (const auto hint = queue.small_tasks.on_task_end(task.counters().requests, room, now - task.opened_at)) {
    log::write(log::Level::kWarn, queue.model->urls.front().display + ' ' + *hint);
  }
  --queue.model->streams;
  std::erase_if(members_, [&](const Member& member) { return member.stream.get() == &stream; });
  fix_concurrency();
}

void Roster::forget_unused(TimePoint now) {
  queues_.remove_if(
      [&](const ModelQueue& each) { return each.model->streams == 0 && each.used_at < now - kUnusedLife; });
}

void Roster::clear() {
  members_.clear();
  queues_.clear();
}

Limits Roster::limits() const {
  Limits all;
  for (const Member& member : members_) {
    all = all.with(member.stream->settings().limits);
  }
  return all;
}

// The limit holds for all, and within it the other models are still tuned.
void Roster::fix_concurrency() {
  const std::size_t concurrency = limits().concurrency;
  for (ModelQueue& queue : queues_) {
    const bool is_fixed = std::ranges::any_of(members_, [&](const Member& member) {
      return member.queue == &queue && member.stream->settings().limits.concurrency != 0;
    });
    queue.dispatcher.flow().fix_concurrency(is_fixed ? concurrency : 0);
    queue.hosts.fix_concurrency(is_fixed ? concurrency : 0);
  }
}

}  // namespace sluice
