#pragma once

#include <atomic>
#include <cstddef>
#include <utility>

namespace sluice {

// Bytes that count towards a total for as long as this lives. The total must outlive it.
class MemoryCharge {
 public:
  MemoryCharge() = default;
  MemoryCharge(MemoryCharge&& other) noexcept : total_(other.total_), bytes_(std::exchange(other.bytes_, 0)) {}
  MemoryCharge& operator=(MemoryCharge&& other) noexcept {
    std::swap(total_, other.total_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~MemoryCharge() { release(); }

  void release() {
    if (bytes_ > 0) {
      *total_ -= std::exchange(bytes_, 0);
    }
  }

  void add(std::atomic<std::size_t>& total, std::size_t bytes) {
    total_ = &total;
    bytes_ += bytes;
    total += bytes;
  }

 private:
  std::atomic<std::size_t>* total_ = nullptr;
  std::size_t bytes_ = 0;
};

}  // namespace sluice
