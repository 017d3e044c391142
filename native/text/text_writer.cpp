#include "text_writer.hpp"

#include <openssl/evp.h>

#include <utility>

namespace sluice {

std::size_t TextWriter::put_filled(const TextSlot* slots, std::size_t count, std::size_t stride) {
  char* const start = room(count * sizeof(TextSlot));
  char* at = start;
  std::size_t i = 0;
#pragma GCC unroll 4
  for (; i < count; ++i) {
    const TextSlot& slot = slots[i * stride];
    const std::size_t size = slot.size;
    if (size == 0) [[unlikely]] {
      break;
    }
    std::memcpy(at, &slot, sizeof slot);
    at += size;
  }
  size_ += at - start;
  return i;
}

void TextWriter::json_text(std::string_view text) {
  constexpr std::string_view kHex = "0123456789abcdef";
  const auto find_escape = kernels().find_escape;
  put('"');
  for (std::size_t plain = 0; (plain = find_escape(text)) < text.size(); text.remove_prefix(plain + 1)) {
    const auto byte = static_cast<unsigned char>(text[plain]);
    put(text.substr(0, plain));
    put('\\');
    if (byte >= ' ') {
      put(text[plain]);
    } else {
      put("u00");
      put(kHex[byte / 16]);
      put(kHex[byte % 16]);
    }
  }
  put(text);
  put('"');
}

void TextWriter::base64(std::string_view bytes) {
  // OpenSSL ends the text with a zero.
  char* const start = room(((bytes.size() + 2) / 3 * 4) + 1);
  size_ += EVP_EncodeBlock(reinterpret_cast<unsigned char*>(start),
                           reinterpret_cast<const unsigned char*>(bytes.data()), static_cast<int>(bytes.size()));
}

void TextWriter::csv_text(std::string_view text) {
  // Readers drop a line that holds nothing but blanks.
  if (text.find_first_of(",\"\r\n") == std::string_view::npos &&
      text.find_first_not_of(" \t") != std::string_view::npos) {
    put(text);
    return;
  }
  put('"');
  for (const char c : text) {
    put(c);
    if (c == '"') {
      put(c);
    }
  }
  put('"');
}

std::string TextWriter::take() { return buffer_.substr(0, std::exchange(size_, 0)); }

std::string json_quoted(std::string_view text) {
  TextWriter writer;
  writer.json_text(text);
  return writer.take();
}

}  // namespace sluice
