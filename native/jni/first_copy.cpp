#include "first_copy.hpp"

#include <dlfcn.h>
#include <link.h>

#include <cstddef>
#include <string>
#include <string_view>

namespace sluice {
namespace {

Dl_info library_at(const void* address) {
  Dl_info library{};
  dladdr(address, &library);
  return library;
}

Dl_info this_copy() { return library_at(reinterpret_cast<const void*>(&library_at)); }

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

}  // namespace

void* in_first_copy(const char* symbol) {
  // Libraries are listed in the order of their loading.
  const auto take_namesake = [](dl_phdr_info* library, std::size_t /*size*/, void* data) {
    std::string& path = *static_cast<std::string*>(data);
    if (file_name(library->dlpi_name) != file_name(path)) {
      return 0;
    }
    path = library->dlpi_name;
    return 1;
  };
  std::string path = this_copy().dli_fname;
  dl_iterate_phdr(take_namesake, &path);
  // A loaded library is found by its path even after the file has been deleted.
  void* first = dlopen(path.c_str(), RTLD_NOW | RTLD_NOLOAD | RTLD_NODELETE);
  return first != nullptr ? dlsym(first, symbol) : nullptr;
}

bool is_in_this_copy(const void* address) { return library_at(address).dli_fbase == this_copy().dli_fbase; }

}  // namespace sluice
