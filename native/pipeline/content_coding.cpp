#include "content_coding.hpp"

#include <zlib.h>

#include <algorithm>
#include <memory>
#include <new>
#include <string>

#include "failure.hpp"
#include "format.hpp"

namespace sluice {
namespace {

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
  std::string coding(reply.header("content-encoding"));
  std::ranges::transform(coding, coding.begin(), [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; });
  // Some servers put the charset there.
  if (coding.empty() || coding == "identity" || coding == "none" || coding == "utf-8" || coding == "utf8" ||
      reply.body.empty()) {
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

}  // namespace sluice
