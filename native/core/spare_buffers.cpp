#include "spare_buffers.hpp"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <memory>
#include <new>
#include <utility>

// NOLINTBEGIN(cppcoreguidelines-no-malloc)
namespace sluice {
namespace {

// malloc reuses smaller blocks well.
constexpr std::size_t kLeastKeptBytes = std::size_t{32} * 1024;
// Nor can a larger one be rounded up safely.
constexpr std::size_t kMostKeptBlockBytes = std::size_t{1} << 40U;

bool is_kept(std::size_t bytes) { return bytes >= kLeastKeptBytes && bytes <= kMostKeptBlockBytes; }

std::size_t step_at(std::size_t bytes) { return std::max<std::size_t>(std::bit_floor(bytes) / 4, 64); }

// glibc would keep up to 64 MiB of them for each thread.
void free_with_pages(void* block, std::size_t bytes) {
  constexpr std::size_t kLeastBytes = std::size_t{1} << 20U;
  const auto page = static_cast<std::size_t>(getpagesize());
  if (void* first = block; bytes >= kLeastBytes && std::align(page, page, first, bytes) != nullptr) {
    madvise(first, bytes / page * page, MADV_DONTNEED);
  }
  std::free(block);
}

}  // namespace

SpareBuffers& SpareBuffers::of_process() {
  static constinit SpareBuffers buffers;
  return buffers;
}

std::size_t SpareBuffers::capacity_for(std::size_t bytes) {
  const std::size_t step = step_at(bytes);
  return (std::max<std::size_t>(bytes, 1) + step - 1) / step * step;
}

void* SpareBuffers::allocate(std::size_t bytes) noexcept {
  if (!is_kept(bytes)) {
    return std::malloc(bytes);
  }
  const std::size_t capacity = capacity_for(bytes);
  {
    const std::scoped_lock lock(mutex_);
    if (Size& size = use(capacity); size.first != nullptr) {
      return take_from(size);
    }
  }
  return std::malloc(capacity);
}

void SpareBuffers::release(void* block) noexcept {
  const std::size_t bytes = malloc_usable_size(block);
  if (!is_kept(bytes)) {
    std::free(block);
    return;
  }
  const std::scoped_lock lock(mutex_);
  Size& size = use(bytes / step_at(bytes) * step_at(bytes));
  size.first = new (block) Spare{size.first};
  kept_ += size.capacity;
  trim();
}

void SpareBuffers::keep_at_most(std::size_t bytes) noexcept {
  const std::scoped_lock lock(mutex_);
  most_kept_ = bytes;
  trim();
}

std::size_t SpareBuffers::kept() const {
  const std::scoped_lock lock(mutex_);
  return kept_;
}

SpareBuffers::Size& SpareBuffers::use(std::size_t capacity) {
  Size& size = sizes_[(4 * std::bit_width(capacity)) + (capacity / step_at(capacity)) - 4];
  size.capacity = capacity;
  size.last_use = ++uses_;
  return size;
}

void* SpareBuffers::take_from(Size& size) {
  kept_ -= size.capacity;
  return std::exchange(size.first, size.first->next);
}

// The size that was used longest ago goes first.
void SpareBuffers::trim() {
  while (kept_ > most_kept_) {
    const auto age = [](const Size& size) { return std::pair(size.first == nullptr, size.last_use); };
    Size& oldest = *std::ranges::min_element(sizes_, {}, age);
    free_with_pages(take_from(oldest), oldest.capacity);
  }
}

}  // namespace sluice
// NOLINTEND(cppcoreguidelines-no-malloc)
