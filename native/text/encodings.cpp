#include "encodings.hpp"

#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <boost/locale/utf.hpp>

namespace sluice {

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

bool decode_base64(std::string_view text, std::vector<std::byte>& bytes) {
  text = text.substr(0, text.find_last_not_of('=') + 1);
  // OpenSSL takes whole groups of four, and reads padding anywhere as zeros.
  const std::size_t whole = text.size() / 4 * 4;
  std::array last{'A', 'A', 'A', 'A'};
  std::ranges::copy(text.substr(whole), last.begin());
  bytes.resize((whole / 4 * 3) + 3);
  const auto decodes = [&](const char* from, std::size_t size, std::size_t at) {
    return EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data() + at),
                           reinterpret_cast<const unsigned char*>(from),
                           static_cast<int>(size)) == static_cast<int>(size / 4 * 3);
  };
  const bool is_valid = text.size() % 4 != 1 && text.find('=') == std::string_view::npos &&
                        (whole == 0 || decodes(text.begin(), whole, 0)) &&
                        decodes(last.data(), last.size(), whole / 4 * 3);
  bytes.resize(text.size() * 3 / 4);
  return is_valid;
}

}  // namespace sluice
