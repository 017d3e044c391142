#include "kernels.hpp"

#include <openssl/evp.h>

#include <algorithm>

#include "avx2/avx2.hpp"
#include "avx512/avx512.hpp"
#include "float_list.hpp"
#include "neon/neon.hpp"
#include "number_slots.hpp"

namespace sluice {
namespace {

template <typename T>
void write_each(std::span<const T> values, TextSlot* slots) {
  std::ranges::transform(values, slots, [](T value) { return slot_of(value); });
}

std::size_t find_escape(std::string_view text) {
  return std::ranges::find_if(text, [](unsigned char c) { return c < ' ' || c == '"' || c == '\\'; }) - text.begin();
}

bool read_floats(std::string_view items, std::vector<float>& floats) {
  floats.clear();
  return read_float_items(items, floats);
}

bool read_base64(std::string_view groups, std::byte* bytes) {
  // OpenSSL reads padding anywhere as zeros.
  return groups.empty() ||
         (groups.find('=') == std::string_view::npos &&
          EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes),
                          reinterpret_cast<const unsigned char*>(groups.begin()),
                          static_cast<int>(groups.size())) == static_cast<int>(groups.size() / 4 * 3));
}

}  // namespace

const Kernels& scalar_kernels() {
  static constexpr Kernels kScalar{"scalar",    write_each<float>, write_each<double>, write_each<std::int64_t>,
                                   find_escape, read_floats,       read_base64};
  return kScalar;
}

std::span<const Kernels> available_kernels() {
  // Never destroyed, since the engine's thread outlives the static objects.
  static const auto& all = *[] {
    auto* found = new std::vector{scalar_kernels()};
#ifdef __x86_64__
    if (avx2::is_supported()) {
      found->push_back({"avx2", avx2::write_floats, avx2::write_doubles, avx2::write_integers, avx2::find_escape,
                        avx2::read_floats, avx2::read_base64});
    }
    if (avx512::is_supported()) {
      found->push_back({"avx512", avx512::write_floats, avx512::write_doubles, avx2::write_integers, avx2::find_escape,
                        avx512::read_floats, avx2::read_base64});
    }
#elif defined(__aarch64__)
    // The scalar reader of floats takes eight digits at a time, and NEON has no cheap mask to find commas with.
    found->push_back({"neon", neon::write_floats, neon::write_doubles, neon::write_integers, neon::find_escape,
                      read_floats, neon::read_base64});
#endif
    return found;
  }();
  return all;
}

}  // namespace sluice
