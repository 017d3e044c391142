#include "reply_reader.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <string_view>

namespace sluice {
namespace {

using State = ReplyReader::State;

class ReplyReaderTest : public testing::Test {
 protected:
  State read(std::string_view bytes, std::size_t step = 1 << 20, std::size_t max_body_bytes = 100) {
    reader_.expect(reply_, max_body_bytes);
    State state = State::kReading;
    while (!bytes.empty() && state == State::kReading) {
      const std::size_t size = bytes.copy(reader_.space().data(), std::min(step, reader_.space().size()));
      bytes.remove_prefix(size);
      state = reader_.received(size);
    }
    return state;
  }

  ReplyReader reader_;
  Reply reply_;
};

TEST_F(ReplyReaderTest, ReadsTheSameReplyHoweverItIsCut) {
  const std::string_view wire =
      "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nX-Model: a\r\nTransfer-Encoding: chunked\r\n\r\n"
      "3\r\nabc\r\n2\r\nde\r\n0\r\n\r\n";
  for (std::size_t step = 1; step <= wire.size(); ++step) {
    ASSERT_EQ(read(wire, step), State::kDone) << step;
    EXPECT_EQ(reply_.status, 200U);
    EXPECT_EQ(reply_.header("x-model"), "a");
    EXPECT_EQ(reply_.body, "abcde");
    EXPECT_TRUE(reader_.can_reuse());
  }
}

TEST_F(ReplyReaderTest, AStatusNeedsNoReason) {
  const std::string_view wire = "HTTP/1.1 100\r\n\r\nHTTP/1.1 200\r\nContent-Length: 14\r\n\r\nHTTP/1.1 200\r\n";
  for (std::size_t step = 1; step <= wire.size(); ++step) {
    ASSERT_EQ(read(wire, step), State::kDone) << step;
    EXPECT_EQ(reply_.status, 200U);
    EXPECT_EQ(reply_.body, "HTTP/1.1 200\r\n");
    EXPECT_TRUE(reader_.can_reuse());
  }
  EXPECT_EQ(read("HTTP/1.1 200\rContent-Length: 0\r\n\r\n"), State::kMalformed);
}

TEST_F(ReplyReaderTest, BytesAfterAReplyForbidReuse) {
  EXPECT_EQ(read("HTTP/1.1 200 OK\r\nContent-Length: 1\r\n\r\nab"), State::kDone);
  EXPECT_FALSE(reader_.can_reuse());
}

TEST_F(ReplyReaderTest, ACloseEndsOnlyAReplyWithoutALength) {
  EXPECT_EQ(read("HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nab"), State::kReading);
  EXPECT_FALSE(reader_.ends_at_close());
  EXPECT_EQ(read("HTTP/1.0 200 OK\r\n\r\nab"), State::kReading);
  EXPECT_TRUE(reader_.ends_at_close());
}

TEST_F(ReplyReaderTest, ALargeSuccessIsRefusedAndALargeErrorIsCut) {
  EXPECT_EQ(read("HTTP/1.1 200 OK\r\nContent-Length: 101\r\n\r\n"), State::kTooLarge);
  EXPECT_EQ(read("HTTP/1.1 500 Oops\r\nContent-Length: 900000\r\n\r\n" + std::string(900000, 'x')), State::kDone);
  EXPECT_EQ(reply_.body.size(), 256U * 1024);
  EXPECT_FALSE(reader_.can_reuse());
}

TEST_F(ReplyReaderTest, AnotherProtocolIsMalformed) {
  EXPECT_EQ(read("SSH-2.0-OpenSSH\r\n\r\n"), State::kMalformed);
  EXPECT_FALSE(reader_.is_tls_record());
}

TEST_F(ReplyReaderTest, AnAlertIsKnownForTls) {
  EXPECT_NE(read({"\x15\x03\x03\x00\x02\x02\x0a", 7}), State::kDone);
  EXPECT_TRUE(reader_.is_tls_record());
}

}  // namespace
}  // namespace sluice
