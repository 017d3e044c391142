#include "encodings.hpp"

#include <algorithm>
#include <array>
#include <boost/locale/utf.hpp>
#include <cstdint>
#include <functional>
#include <numeric>

#include "kernels.hpp"

// glibc's own. Beside Boost's headers may lie the iconv.h of GNU libiconv, which would make that library a dependency.
extern "C" {
void* iconv_open(const char* to, const char* from);
std::size_t iconv(void* converter, char** from, std::size_t* from_left, char** to, std::size_t* to_left);
int iconv_close(void* converter);
}

namespace sluice {
namespace {

bool decode_plain_base64(std::string_view text, std::vector<std::byte>& bytes) {
  text = text.substr(0, text.find_last_not_of('=') + 1);
  const std::size_t whole = text.size() / 4 * 4;
  std::array last{'A', 'A', 'A', 'A'};
  std::ranges::copy(text.substr(whole), last.begin());
  bytes.resize((whole / 4 * 3) + 3);
  const bool is_valid = text.size() % 4 != 1 && kernels().read_base64(text.substr(0, whole), bytes.data()) &&
                        kernels().read_base64({last.data(), last.size()}, &bytes[whole / 4 * 3]);
  bytes.resize(text.size() * 3 / 4);
  return is_valid;
}

}  // namespace

bool is_utf8(std::string_view text) {
  namespace utf = boost::locale::utf;
  for (const char* at = text.begin(); at != text.end();) {
    const utf::code_point letter = utf::utf_traits<char>::decode(at, text.end());
    if (letter == utf::illegal || letter == utf::incomplete) {
      return false;
    }
  }
  return true;
}

std::optional<std::string> to_utf8(std::string_view bytes, const std::string& charset) {
  // Some charsets give several letters for one byte.
  constexpr std::size_t kMostGrowth = 4;
  std::string text(kMostGrowth * bytes.size(), '\0');
  void* converter = iconv_open("UTF-8", charset.c_str());
  if (reinterpret_cast<std::intptr_t>(converter) == -1) {
    return std::nullopt;
  }
  char* from = const_cast<char*>(bytes.data());  // NOLINT(*-const-cast): iconv only reads it
  char* to = text.data();
  std::size_t from_left = bytes.size();
  std::size_t to_left = text.size();
  iconv(converter, &from, &from_left, &to, &to_left);
  // A letter may be held back, in case an accent follows.
  iconv(converter, nullptr, nullptr, &to, &to_left);
  iconv_close(converter);
  text.resize(text.size() - to_left);
  return from_left == 0 ? std::optional(std::move(text)) : std::nullopt;
}

// With no early end, which lets the compiler use vectors.
bool is_ascii(std::span<const std::byte> bytes) {
  return std::accumulate(bytes.begin(), bytes.end(), std::byte{}, std::bit_or()) < std::byte{0x80};
}

void percent_encode(std::string_view text, std::string& out) {
  constexpr std::string_view kHex = "0123456789ABCDEF";
  for (const char c : text) {
    const bool is_letter = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
    if (is_letter || (c >= '0' && c <= '9') || c == '-' || c == '.' || c == '_' || c == '~') {
      out += c;
    } else {
      const auto byte = static_cast<unsigned char>(c);
      out += {'%', kHex[byte / 16], kHex[byte % 16]};
    }
  }
}

// Some servers break their base64 into lines, and some use the alphabet for URLs.
bool decode_base64(std::string_view text, std::vector<std::byte>& bytes) {
  if (decode_plain_base64(text, bytes)) {
    return true;
  }
  std::string plain(text);
  std::erase_if(plain, [](char c) { return c == '\r' || c == '\n'; });
  std::ranges::replace(plain, '-', '+');
  std::ranges::replace(plain, '_', '/');
  return decode_plain_base64(plain, bytes);
}

}  // namespace sluice
