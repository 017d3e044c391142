#include "memory.hpp"

#include <algorithm>
#include <bit>
#include <new>
#include <utility>

namespace sluice {

BufferPool::Buffer::~Buffer() {
  if (data_) {
    pool_->give_back(std::move(data_), capacity_);
  }
}

void BufferPool::Buffer::swap(Buffer& other) noexcept {
  std::swap(pool_, other.pool_);
  std::swap(data_, other.data_);
  std::swap(capacity_, other.capacity_);
}

BufferPool::Buffer BufferPool::take(std::size_t bytes) {
  const std::size_t step = std::max<std::size_t>(std::bit_floor(bytes) / 4, 64);
  Buffer buffer;
  buffer.pool_ = this;
  buffer.capacity_ = (std::max<std::size_t>(bytes, 1) + step - 1) / step * step;
  {
    const std::scoped_lock lock(mutex_);
    if (auto& free = free_[buffer.capacity_]; !free.empty()) {
      buffer.data_ = std::move(free.back());
      free.pop_back();
      kept_ -= buffer.capacity_;
      return buffer;
    }
  }
  buffer.data_ = std::make_unique_for_overwrite<std::byte[]>(buffer.capacity_);
  return buffer;
}

void BufferPool::keep_at_most(std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  most_kept_ = bytes;
  trim(0);
}

void BufferPool::give_back(std::unique_ptr<std::byte[]> data, std::size_t capacity) noexcept {
  const std::scoped_lock lock(mutex_);
  try {
    free_[capacity].push_back(std::move(data));
    kept_ += capacity;
    trim(capacity);
  } catch (const std::bad_alloc&) {
    // The buffer is freed instead.
  }
}

// Other sizes go first: the one just returned is the one in use.
void BufferPool::trim(std::size_t spared_capacity) {
  for (const bool spare : {true, false}) {
    for (auto entry = free_.begin(); entry != free_.end() && kept_ > most_kept_; ++entry) {
      auto& [capacity, free] = *entry;
      while (!free.empty() && kept_ > most_kept_ && (!spare || capacity != spared_capacity)) {
        free.pop_back();
        kept_ -= capacity;
      }
    }
  }
}

}  // namespace sluice
