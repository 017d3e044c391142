#include "attachment.hpp"

#include <algorithm>

#include "encodings.hpp"
#include "format.hpp"

namespace sluice {
namespace {

constexpr double kImageTokens = 1000;
constexpr double kDocumentBytesInToken = 50;
constexpr double kAudioBytesInToken = 500;

// gpt-4o-mini bills up to 48,169 tokens for an image, and services look at each page as an image.
constexpr double kMostImageTokens = 50'000;
// A whole context.
constexpr double kMostDocumentTokens = 1'050'000;
// A second has up to 32 tokens, and at least 1,000 bytes.
constexpr double kFewestAudioBytesInToken = 16;

bool is_riff(std::string_view bytes, std::string_view form) {
  return bytes.starts_with("RIFF") && bytes.size() >= 12 && bytes.substr(8).starts_with(form);
}

// A tag, or the header of a frame of layer 3.
bool is_mp3(std::string_view bytes) {
  const bool has_tag = bytes.starts_with("ID3") && bytes.size() > 3 && bytes[3] >= 2 && bytes[3] <= 4;
  return has_tag || (bytes.size() > 1 && bytes[0] == '\xFF' && (static_cast<unsigned char>(bytes[1]) & 0xE6U) == 0xE2);
}

// At least as many as it has, or 0 where they may be hidden in a compressed stream.
std::size_t pages_in(std::string_view pdf) {
  constexpr std::string_view kPage = "/Page";
  std::size_t pages = 0;
  for (std::size_t at = pdf.find(kPage); at != std::string_view::npos; at = pdf.find(kPage, at + 1)) {
    const std::string_view rest = pdf.substr(at + kPage.size());
    pages += !rest.empty() && (lower_case(rest.front()) < 'a' || lower_case(rest.front()) > 'z') ? 1 : 0;
  }
  return has_part(pdf, "/ObjStm") ? 0 : pages;
}

}  // namespace

std::optional<Attachment> Attachment::of(std::string_view bytes) {
  const std::string_view image = bytes.starts_with("\x89PNG")        ? "png"
                                 : bytes.starts_with("\xFF\xD8\xFF") ? "jpeg"
                                 : bytes.starts_with("GIF8")         ? "gif"
                                 : is_riff(bytes, "WEBP")            ? "webp"
                                                                     : "";
  if (!image.empty()) {
    return Attachment{Kind::kImage, image, bytes};
  }
  if (bytes.starts_with("%PDF-")) {
    return Attachment{Kind::kDocument, "pdf", bytes};
  }
  if (is_riff(bytes, "WAVE") || is_mp3(bytes)) {
    return Attachment{Kind::kAudio, is_mp3(bytes) ? "mp3" : "wav", bytes};
  }
  return std::nullopt;
}

std::string Attachment::media_type() const {
  return formatted("{}/{}", kind == Kind::kImage ? "image" : kind == Kind::kAudio ? "audio" : "application", format);
}

double Attachment::likely_tokens() const {
  const auto size = static_cast<double>(bytes.size());
  return kind == Kind::kImage   ? kImageTokens
         : kind == Kind::kAudio ? size / kAudioBytesInToken
                                : std::min(kImageTokens + (size / kDocumentBytesInToken), kMostImageTokens);
}

double Attachment::most_tokens() const {
  if (kind != Kind::kDocument) {
    return kind == Kind::kImage ? kMostImageTokens : static_cast<double>(bytes.size()) / kFewestAudioBytesInToken;
  }
  const auto pages = static_cast<double>(pages_in(bytes));
  return pages == 0 ? kMostDocumentTokens : std::min(pages * kMostImageTokens, kMostDocumentTokens);
}

}  // namespace sluice
