#pragma once

#include <atomic>
#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

namespace sluice {

// Keeps freed buffers for the next block of any task, since fresh pages cost more than filling them does.
class BufferPool {
 public:
  // Returns itself to its pool, which must outlive it.
  class Buffer {
   public:
    Buffer() = default;
    Buffer(Buffer&& other) noexcept { swap(other); }
    Buffer& operator=(Buffer other) noexcept {
      swap(other);
      return *this;
    }
    ~Buffer();

    [[nodiscard]] std::span<std::byte> bytes() const { return {data_.get(), capacity_}; }

   private:
    friend class BufferPool;
    void swap(Buffer& other) noexcept;

    BufferPool* pool_ = nullptr;
    std::unique_ptr<std::byte[]> data_;
    std::size_t capacity_ = 0;
  };

  // At least this large, and at most a quarter larger.
  Buffer take(std::size_t bytes);

  // Frees what is kept beyond this, now and later.
  void keep_at_most(std::size_t bytes);

 private:
  void give_back(std::unique_ptr<std::byte[]> data, std::size_t capacity) noexcept;
  void trim(std::size_t spared_capacity);

  std::mutex mutex_;
  std::map<std::size_t, std::vector<std::unique_ptr<std::byte[]>>> free_;
  std::size_t kept_ = 0;
  std::size_t most_kept_ = 0;
};

// The process's memory for rows and replies.
struct Memory {
  BufferPool buffers;
  std::atomic<std::size_t> limit = 0;
  std::atomic<std::size_t> held = 0;
  std::atomic<std::size_t> streams = 0;
};

}  // namespace sluice
