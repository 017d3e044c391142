#pragma once

#include <array>
#include <cstddef>
#include <mutex>

namespace sluice {

// Keeps large blocks of malloc's when they are freed. malloc would hand them back to the kernel, and fresh pages cost
// more than filling them does.
class SpareBuffers {
 public:
  // The library's operator new and delete go through this one. It is never destroyed.
  static SpareBuffers& of_process();

  // At least `bytes`, and at most a quarter more.
  static std::size_t capacity_for(std::size_t bytes);

  // As malloc and free.
  void* allocate(std::size_t bytes) noexcept;
  void release(void* block) noexcept;

  // Frees what is kept beyond this, now and later.
  void keep_at_most(std::size_t bytes) noexcept;
  [[nodiscard]] std::size_t kept() const;

 private:
  // Lies in the block itself, so that keeping one allocates nothing.
  struct Spare {
    Spare* next;
  };

  struct Size {
    Spare* first = nullptr;
    std::size_t capacity = 0;
    std::size_t last_use = 0;
  };

  Size& use(std::size_t capacity);
  void* take_from(Size& size);
  void trim();

  mutable std::mutex mutex_;
  // Four for each power of two.
  std::array<Size, std::size_t{4} * 64> sizes_{};
  std::size_t uses_ = 0;
  std::size_t kept_ = 0;
  std::size_t most_kept_ = 0;
};

}  // namespace sluice
