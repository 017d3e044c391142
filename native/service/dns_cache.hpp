#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "clock.hpp"

namespace sluice {

// The addresses of a service's URLs, and when to look each up again.
class DnsCache {
 public:
  DnsCache(std::size_t urls, Duration interval) : entries_(urls), interval_(interval) {}

  [[nodiscard]] std::size_t urls() const { return entries_.size(); }
  [[nodiscard]] Duration interval() const { return interval_; }

  // Nothing before the first lookup has ended.
  [[nodiscard]] const std::optional<std::vector<std::string>>& ips(std::size_t url) const { return entries_[url].ips; }

  // The URLs to look up now. `is_urgent` while some model cannot be reached: its instances may have moved.
  std::vector<std::size_t> take_due(bool is_urgent, TimePoint now) {
    std::vector<std::size_t> due;
    for (std::size_t url = 0; url < entries_.size(); ++url) {
      Entry& entry = entries_[url];
      const Duration interval = is_urgent || entry.has_failed ? std::min(interval_, kUrgentInterval) : interval_;
      if (!entry.is_pending && entry.looked_up_at <= now - interval) {
        entry.is_pending = true;
        entry.asked_at = now;
        due.push_back(url);
      }
    }
    return due;
  }

  // The URLs whose first lookup has taken so long that the others should start without them. They get no addresses.
  std::vector<std::size_t> take_late(TimePoint now) {
    std::vector<std::size_t> late;
    for (std::size_t url = 0; url < entries_.size(); ++url) {
      if (Entry& entry = entries_[url]; entry.is_pending && !entry.ips && entry.asked_at <= now - kUrgentInterval) {
        entry.ips.emplace();
        late.push_back(url);
      }
    }
    return late;
  }

  // A lookup that found nothing leaves the old addresses in place, since name servers fail too.
  void record(std::size_t url, std::vector<std::string> ips, TimePoint now) {
    Entry& entry = entries_[url];
    entry.is_pending = false;
    entry.looked_up_at = now;
    entry.has_failed = ips.empty();
    if (!entry.ips || !entry.has_failed) {
      entry.ips = std::move(ips);
    }
  }

 private:
  static constexpr Duration kUrgentInterval = std::chrono::seconds(1);

  struct Entry {
    std::optional<std::vector<std::string>> ips;
    TimePoint asked_at;
    TimePoint looked_up_at = kLongAgo;
    bool is_pending = false;
    bool has_failed = false;
  };

  std::vector<Entry> entries_;
  Duration interval_;
};

}  // namespace sluice
