#include "content_coding.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <memory>
#include <new>
#include <stdexcept>
#include <string>

#include "encodings.hpp"
#include "failure.hpp"
#include "format.hpp"

namespace sluice {
namespace {

constexpr int kGzip = MAX_WBITS + 16;
constexpr int kGzipOrZlib = MAX_WBITS + 32;

std::string inflated(std::string& packed, std::size_t most_bytes) {
  z_stream stream{.next_in = reinterpret_cast<Bytef*>(packed.data()), .avail_in = static_cast<uInt>(packed.size())};
  if (inflateInit2(&stream, kGzipOrZlib) != Z_OK) {
    throw std::bad_alloc();
  }
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> cleanup(&stream, inflateEnd);
  std::string text;
  for (int status = Z_OK; status != Z_STREAM_END || stream.avail_in > 0;) {
    // A body may be several gzip members in a row.
    status = status == Z_STREAM_END ? inflateReset(&stream) : status;
    const std::size_t done = text.size();
    text.resize(std::min(done + std::max<std::size_t>(done, 4096), most_bytes + 1));
    stream.next_out = reinterpret_cast<Bytef*>(text.data() + done);
    stream.avail_out = static_cast<uInt>(text.size() - done);
    status = status == Z_OK ? inflate(&stream, Z_NO_FLUSH) : status;
    text.resize(text.size() - stream.avail_out);
    if (text.size() > most_bytes) {
      throw StreamError(FailureKind::kReply, formatted("the reply inflates to more than maxReplyBytes, which is {}. "
                                                       "Raise that, or lower batchSize.",
                                                       most_bytes));
    }
    if (status != Z_OK && status != Z_STREAM_END) {
      throw StreamError(FailureKind::kReply, "the reply is not the compressed data that its Content-Encoding says.");
    }
  }
  return text;
}

}  // namespace

void decode_content(Reply& reply, std::size_t most_bytes) {
  const std::string_view stated = reply.header("content-encoding");
  if (stated.empty() || reply.body.empty()) {
    return;
  }
  std::string coding(stated);
  std::ranges::transform(coding, coding.begin(), lower_case);
  // Some servers put the charset there.
  if (coding == "identity" || coding == "none" || coding == "utf-8" || coding == "utf8") {
    return;
  }
  if (coding != "gzip" && coding != "x-gzip" && coding != "deflate") {
    throw StreamError(FailureKind::kConfiguration,
                      formatted("the reply has the Content-Encoding {:?}, and only gzip and deflate are read. Set "
                                "header.Accept-Encoding=gzip.",
                                coding.substr(0, 20)));
  }
  reply.body = inflated(reply.body, most_bytes);
}

void compress(Request& request) {
  constexpr int kUsualMemoryLevel = 8;
  if (request.body_size() == 0) {
    return;
  }
  z_stream stream{};
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, kGzip, kUsualMemoryLevel, Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
  const std::unique_ptr<z_stream, decltype(&deflateEnd)> cleanup(&stream, deflateEnd);
  std::string packed(deflateBound(&stream, request.body_size()), '\0');
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  for (const std::string_view part : request.sent_parts()) {
    stream.next_in = reinterpret_cast<const Bytef*>(part.data());
    stream.avail_in = static_cast<uInt>(part.size());
    deflate(&stream, Z_NO_FLUSH);
  }
  if (deflate(&stream, Z_FINISH) != Z_STREAM_END) {
    throw std::logic_error("a request could not be compressed");
  }
  request.compressed = packed.substr(0, stream.total_out);
  request.headers.add({"Content-Encoding", "gzip"});
}

}  // namespace sluice
