#include "event_loop.hpp"

#include <gtest/gtest.h>

#include <stdexcept>

namespace sluice {
namespace {

TEST(EventLoop, LetsATaskGoWhileWorkKeepsComing) {
  EventLoop loop([](const std::string& problem) { FAIL() << problem; });
  int done = 0;
  std::function<void()> again = [&] {
    ++done;
    asio::post(loop.context(), again);
  };
  asio::post(loop.context(), again);
  loop.help();
  const int helped = done;
  loop.await([](Duration /*longest*/) { return false; }, {});
  EXPECT_GT(helped, 0);
  EXPECT_GT(done, helped);
}

TEST(EventLoop, KeepsAHandlersExceptionFromTheTask) {
  std::string reported;
  EventLoop loop([&](const std::string& problem) { reported = problem; });
  asio::post(loop.context(), [] { throw std::runtime_error("broken"); });
  loop.help();
  EXPECT_EQ(reported, "broken");
}

}  // namespace
}  // namespace sluice
