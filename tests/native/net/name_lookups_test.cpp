#include "name_lookups.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <boost/asio/executor_work_guard.hpp>
#include <future>
#include <optional>

namespace sluice {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

// A name that begins with "slow" hangs until the test lets it go.
class NameLookupsTest : public testing::Test {
 protected:
  void find(const std::string& host) {
    lookups_->find(host, [this](const NameLookups::Answer& answer) { found_.push_back(answer.ips.at(0)); });
  }

  void await_answers(std::size_t count) {
    while (found_.size() < count) {
      ASSERT_NE(context_.run_one_for(20s), 0U);
    }
  }

  asio::io_context context_;
  asio::executor_work_guard<Executor> work_ = asio::make_work_guard(context_);
  std::promise<void> release_;
  std::shared_ptr<std::atomic<std::size_t>> asked_ = std::make_shared<std::atomic<std::size_t>>();
  std::vector<std::string> found_;
  std::optional<NameLookups> lookups_{
      std::in_place, context_.get_executor(),
      [asked = asked_, released = release_.get_future().share()](const std::string& host) {
        ++*asked;
        if (host.starts_with("slow")) {
          released.wait();
        }
        return NameLookups::Answer{.ips = {host}};
      }};
};

TEST_F(NameLookupsTest, ANameThatHangsHoldsUpNoOtherHoweverOftenItIsAskedFor) {
  for (int n = 0; n < 100; ++n) {
    find("slow");
  }
  find("quick");
  await_answers(1);
  EXPECT_THAT(found_, ElementsAre("quick"));
  release_.set_value();
  await_answers(101);
  EXPECT_EQ(*asked_, 2U);
}

TEST_F(NameLookupsTest, NamesBeyondTheThreadsWaitTheirTurn) {
  for (std::size_t n = 0; n < 100; ++n) {
    find("slow" + std::to_string(n));
  }
  context_.run_for(50ms);
  EXPECT_LE(*asked_, NameLookups::kMostThreads);
  release_.set_value();
  await_answers(100);
}

TEST_F(NameLookupsTest, TheEndDoesNotWaitForALookup) {
  find("slow");
  lookups_.reset();
  release_.set_value();
  EXPECT_EQ(context_.run_for(50ms), 0U);
}

TEST_F(NameLookupsTest, TheSystemKnowsLocalhost) {
  lookups_.emplace(context_.get_executor());
  find("localhost");
  await_answers(1);
  EXPECT_THAT(found_, ElementsAre(testing::AnyOf("127.0.0.1", "::1")));
}

}  // namespace
}  // namespace sluice
