#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <span>
#include <string>
#include <system_error>

namespace sluice {

// A file's bytes, as a request's body. They come from the disk as they are read.
class MappedFile {
 public:
  // Throws std::system_error.
  explicit MappedFile(const std::string& path) {
    const int file = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
    int error = errno;
    if (file >= 0) {
      size_ = static_cast<std::size_t>(::lseek(file, 0, SEEK_END));
      start_ = ::mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file, 0);
      error = errno;
      ::close(file);
    }
    if (start_ == MAP_FAILED) {
      throw std::system_error(error, std::generic_category(), path + " cannot be read");
    }
  }
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile() { ::munmap(start_, size_); }

  [[nodiscard]] std::span<const std::byte> bytes() const { return {static_cast<const std::byte*>(start_), size_}; }

  // What has been read no longer counts as this process's memory. Any thread may call it while another reads.
  void release_pages() const { ::madvise(start_, size_, MADV_DONTNEED); }

 private:
  void* start_ = MAP_FAILED;
  std::size_t size_ = 0;
};

}  // namespace sluice
