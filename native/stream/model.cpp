#include "model.hpp"

#include <utility>

namespace sluice {
namespace {

// After this a waiter asks for itself: the stream that asked first may have closed, or be failing.
constexpr Duration kMetadataWait = std::chrono::seconds(2);
constexpr std::size_t kMostProfiles = 64;

}  // namespace

Model::Model(const wire::ServiceConfigT& config) {
  for (const auto& url : config.urls) {
    urls.push_back(*url);
  }
}

Model::Metadata Model::metadata(const RelativeTarget& target, TimePoint now) {
  const std::scoped_lock lock(mutex_);
  Entry& entry = metadata_[target];
  if (entry.reply || entry.asked_at > now - kMetadataWait) {
    return {entry.reply, false};
  }
  if (entry.asked_at == kLongAgo) {
    entry.asked_at = now;
  }
  return {nullptr, true};
}

void Model::remember_metadata(const RelativeTarget& target, Reply reply) {
  const std::scoped_lock lock(mutex_);
  metadata_[target].reply = std::make_shared<const Reply>(std::move(reply));
}

void Model::forget_metadata() {
  const std::scoped_lock lock(mutex_);
  metadata_.clear();
}

std::shared_ptr<RequestProfile> Model::profile(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  if (profiles_.size() >= kMostProfiles) {
    std::erase_if(profiles_, [](const auto& entry) { return entry.second.use_count() == 1; });
  }
  auto& found = profiles_[key];
  return found ? found : found = std::make_shared<RequestProfile>();
}

}  // namespace sluice
