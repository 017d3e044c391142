#pragma once

#include <pthread.h>

#include <deque>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "asio.hpp"

namespace sluice {

// Finds the addresses of host names, for the I/O thread.
//
// A lookup can hang and cannot be cancelled. Asio would queue all names behind it, and join its thread at the end. Here
// each name has a thread while it is looked up, and nothing waits for one.
class NameLookups {
 public:
  struct Answer {
    std::vector<std::string> ips;
    std::string problem;
  };
  using Ask = std::function<Answer(const std::string&)>;
  using Handler = std::function<void(const Answer&)>;

  static constexpr std::size_t kMostThreads = 32;

  explicit NameLookups(const Executor& executor, Ask ask = ask_system) : executor_(executor), ask_(std::move(ask)) {}
  NameLookups(const NameLookups&) = delete;
  NameLookups& operator=(const NameLookups&) = delete;

  // The executor must run no more handlers.
  ~NameLookups() {
    const std::scoped_lock lock(way_back_->mutex);
    way_back_->owner = nullptr;
  }

  // Those who ask for one name share a lookup, so a name that hangs holds only one thread.
  void find(const std::string& host, Handler handler) {
    std::vector<Handler>& handlers = waiting_[host];
    handlers.push_back(std::move(handler));
    if (handlers.size() == 1) {
      queued_.push_back(host);
      start_next();
    }
  }

 private:
  struct WayBack {
    explicit WayBack(NameLookups* lookups) : owner(lookups) {}
    std::mutex mutex;
    NameLookups* owner;
  };

  static Answer ask_system(const std::string& host) {
    // Its own context, since the lookup may outlive the loop.
    asio::io_context context;
    ErrorCode error;
    Answer answer;
    for (const auto& entry : Resolver(context.get_executor()).resolve(host, "", error)) {
      answer.ips.push_back(entry.endpoint().address().to_string());
    }
    answer.problem = error.message();
    return answer;
  }

  static void look_up(const Ask& ask, const std::string& host, const std::shared_ptr<WayBack>& way_back) {
    pthread_setname_np(pthread_self(), "sluice-dns");
    try {
      Answer answer = ask(host);
      const std::scoped_lock lock(way_back->mutex);
      if (way_back->owner != nullptr) {
        way_back->owner->post(host, std::move(answer));
      }
    } catch (const std::exception&) {
      // Out of memory. The process must live on, and the streams' timeouts will end them.
    }
  }

  void start_next() {
    if (queued_.empty() || running_ == kMostThreads) {
      return;
    }
    const std::string host = std::move(queued_.front());
    queued_.pop_front();
    ++running_;
    try {
      std::thread(look_up, ask_, host, way_back_).detach();
    } catch (const std::system_error& error) {
      post(host, {.problem = "no thread could be started to look it up: " + error.code().message()});
    }
  }

  // Any thread may call this.
  void post(const std::string& host, Answer answer) {
    asio::post(executor_, [this, name = host, found = std::move(answer)] {
      const auto ended = waiting_.extract(name);
      --running_;
      start_next();
      for (const Handler& handler : ended.mapped()) {
        handler(found);
      }
    });
  }

  Executor executor_;
  Ask ask_;
  std::shared_ptr<WayBack> way_back_ = std::make_shared<WayBack>(this);
  std::map<std::string, std::vector<Handler>> waiting_;
  std::deque<std::string> queued_;
  std::size_t running_ = 0;
};

}  // namespace sluice
