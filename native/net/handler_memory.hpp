#pragma once

#include <array>
#include <cstddef>

namespace sluice {

// Room for one pending operation at a time, so that starting it allocates nothing. Asio's own cache lasts only for one
// call of run() or poll(). The operation's handler must keep it alive.
class HandlerMemory {
 public:
  template <typename T>
  struct Allocator {
    using value_type = T;

    explicit Allocator(HandlerMemory& own) : memory(&own) {}
    template <typename U>
    explicit Allocator(const Allocator<U>& other) : memory(other.memory) {}

    T* allocate(std::size_t /*one*/) {
      static_assert(sizeof(T) <= kBytes);
      return reinterpret_cast<T*>(memory->bytes_.data());
    }
    void deallocate(T* /*operation*/, std::size_t /*one*/) {}
    bool operator==(const Allocator&) const = default;

    HandlerMemory* memory;
  };

  Allocator<void> allocator() { return Allocator<void>(*this); }

 private:
  static constexpr std::size_t kBytes = 192;

  alignas(std::max_align_t) std::array<std::byte, kBytes> bytes_;
};

}  // namespace sluice
