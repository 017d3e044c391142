#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sluice {

// A binary feature's value, as a part of a message.
struct Attachment {
  enum class Kind : std::uint8_t { kImage, kDocument, kAudio };

  // By its first bytes. Nothing unless it is of a format that the services take.
  static std::optional<Attachment> of(std::string_view bytes);

  [[nodiscard]] std::string media_type() const;

  // A first guess, which the replies' usage corrects, and a bound.
  [[nodiscard]] double likely_tokens() const;
  [[nodiscard]] double most_tokens() const;

  Kind kind = Kind::kImage;
  // Such as "png" or "pdf".
  std::string_view format;
  std::string_view bytes;
};

}  // namespace sluice
