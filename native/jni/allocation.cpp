// Every large buffer of the library is used again: bodies, columns and messages alike. exports.map keeps these from
// the rest of the process, and the other forms of new and delete lead here.

#include <cstddef>
#include <new>

#include "spare_buffers.hpp"

void* operator new(std::size_t bytes) {
  void* block = sluice::SpareBuffers::of_process().allocate(bytes);
  if (block == nullptr) {
    throw std::bad_alloc();
  }
  return block;
}

void operator delete(void* block) noexcept { sluice::SpareBuffers::of_process().release(block); }
void operator delete(void* block, std::size_t /*bytes*/) noexcept { operator delete(block); }
