#include "reply_reader.hpp"

#include <algorithm>
#include <array>
#include <boost/beast/http/basic_parser.hpp>
#include <cstring>
#include <optional>
#include <string_view>

namespace sluice {
namespace {

namespace http = boost::beast::http;
using boost::beast::error_code;
using boost::beast::string_view;

constexpr std::size_t kBufferBytes = std::size_t{64} * 1024;
constexpr std::size_t kMaxHeaderBytes = std::size_t{48} * 1024;
constexpr std::size_t kMaxErrorBytes = std::size_t{256} * 1024;
// A longer body is most likely taken away as it comes.
constexpr std::uint64_t kMaxReservedBytes = std::uint64_t{256} << 20U;

class Parser final : public http::basic_parser<false> {
 public:
  Parser(Reply& reply, std::size_t max_body_bytes, bool is_for_head) : reply_(reply), max_body_bytes_(max_body_bytes) {
    skip(is_for_head);
    reply_.clear();
    eager(true);
    header_limit(kMaxHeaderBytes);
    body_limit(boost::none);
  }

  // Like put(), which wants a space after the status even where no reason follows.
  std::size_t take(std::string_view bytes, error_code& error) {
    constexpr std::size_t kStatusEnd = std::string_view("HTTP/1.1 200").size();
    if (reply_.status != 0 || bytes.size() <= kStatusEnd || bytes[kStatusEnd] != '\r') {
      return put(boost::asio::buffer(bytes), error);
    }
    const std::string line = std::string(bytes.substr(0, kStatusEnd + 2)).insert(kStatusEnd, " ");
    if (put(boost::asio::buffer(line), error) == 0) {
      return 0;
    }
    error = {};
    return line.size() - 1;
  }

 private:
  [[nodiscard]] std::size_t room() const {
    return (reply_.ok() ? max_body_bytes_ : kMaxErrorBytes) - reply_.body.size();
  }

  void on_response_impl(int status, string_view /*reason*/, int /*version*/, error_code& /*error*/) override {
    reply_.status = static_cast<unsigned>(status);
    reply_.headers.reserve(192);
  }

  void on_field_impl(http::field /*field*/, string_view name, string_view value, error_code& /*error*/) override {
    reply_.headers.add_parsed({name, value});
  }

  void on_header_impl(error_code& error) override {
    const boost::optional<std::uint64_t> length = skip() ? boost::none : content_length();
    if (length && *length <= room()) {
      reply_.body.reserve(std::min(*length, kMaxReservedBytes));
    } else if (length && reply_.ok()) {
      error = http::error::body_limit;
    }
  }

  std::size_t on_body_impl(string_view bytes, error_code& error) override {
    const std::size_t taken = std::min(bytes.size(), room());
    reply_.body.append(bytes.data(), taken);
    if (taken < bytes.size()) {
      error = http::error::body_limit;
    }
    return taken;
  }

  std::size_t on_chunk_body_impl(std::uint64_t /*left*/, string_view bytes, error_code& error) override {
    return on_body_impl(bytes, error);
  }

  void on_request_impl(http::verb /*verb*/, string_view /*method*/, string_view /*target*/, int /*version*/,
                       error_code& /*error*/) override {}
  void on_trailer_field_impl(http::field /*field*/, string_view /*name*/, string_view /*value*/,
                             error_code& /*error*/) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>& /*length*/, error_code& /*error*/) override {}
  void on_chunk_header_impl(std::uint64_t /*size*/, string_view /*extensions*/, error_code& /*error*/) override {}
  void on_finish_impl(error_code& /*error*/) override {}

  Reply& reply_;
  std::size_t max_body_bytes_;
};

}  // namespace

struct ReplyReader::Parts {
  std::optional<Parser> parser;
  Reply* reply = nullptr;
  std::size_t max_body_bytes = 0;
  bool has_begun = false;
  error_code error;
  // Bytes that the parser could not use yet lie at the start.
  std::size_t unparsed = 0;
  std::array<char, kBufferBytes> buffer;
};

ReplyReader::ReplyReader() : parts_(std::make_unique_for_overwrite<Parts>()) {}
ReplyReader::~ReplyReader() = default;

void ReplyReader::expect(Reply& reply, std::size_t max_body_bytes, bool is_for_head) {
  parts_->reply = &reply;
  parts_->max_body_bytes = max_body_bytes;
  parts_->has_begun = false;
  __builtin_prefetch(reply.headers.lines().data());
  __builtin_prefetch(reply.body.data());
  parts_->parser.emplace(reply, max_body_bytes, is_for_head);
}

std::span<char> ReplyReader::space() { return std::span(parts_->buffer).subspan(parts_->unparsed); }

ReplyReader::State ReplyReader::received(std::size_t bytes) {
  Parts& parts = *parts_;
  parts.has_begun = true;
  std::span<const char> rest(parts.buffer.data(), parts.unparsed + bytes);
  parts.error = {};
  while (!rest.empty() && !parts.error && !parts.parser->is_done()) {
    rest = rest.subspan(parts.parser->take({rest.data(), rest.size()}, parts.error));
    if (parts.parser->is_done() && parts.reply->status / 100 == 1) {
      parts.parser.emplace(*parts.reply, parts.max_body_bytes, parts.parser->skip());
    }
  }
  std::memmove(parts.buffer.data(), rest.data(), rest.size());
  parts.unparsed = rest.size();
  if (parts.error == http::error::body_limit) {
    return parts.reply->ok() ? State::kTooLarge : State::kDone;
  }
  if (parts.error == http::error::need_more && parts.unparsed == kBufferBytes) {
    parts.error = http::error::buffer_overflow;
  }
  if (parts.error && parts.error != http::error::need_more) {
    return State::kMalformed;
  }
  return parts.parser->is_done() ? State::kDone : State::kReading;
}

bool ReplyReader::ends_at_close() {
  // An error's status is worth having even without all of its text.
  return parts_->parser->is_header_done() && (parts_->parser->need_eof() || !parts_->reply->ok());
}

bool ReplyReader::has_begun() const { return parts_->has_begun; }

bool ReplyReader::has_head() const { return parts_->parser->is_header_done(); }

std::size_t ReplyReader::expected_bytes() const {
  const bool is_stated = has_head() && parts_->reply->ok() && parts_->parser->content_length();
  return is_stated ? *parts_->parser->content_length() : parts_->reply->body.size() + kBufferBytes;
}

bool ReplyReader::is_tls_record() const {
  const std::string_view start(parts_->buffer.data(), parts_->unparsed);
  return parts_->reply->status == 0 && (start.starts_with("\x15\x03") || start.starts_with("\x16\x03"));
}

bool ReplyReader::can_reuse() const {
  return parts_->parser->is_done() && parts_->parser->keep_alive() && parts_->unparsed == 0;
}

std::string ReplyReader::problem() const { return parts_->error.message(); }

}  // namespace sluice
