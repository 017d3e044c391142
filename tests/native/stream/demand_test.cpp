#include "demand.hpp"

#include <gtest/gtest.h>

namespace sluice {
namespace {

DemandInputs roomy() {
  return {.rows = 1000,
          .body_bytes = 1'000'000,
          .reply_bytes = 64'000'000,
          .row_body = 400,
          .row_reply = 4,
          .row_memory = 500,
          .concurrency = 4,
          .open_requests = 1,
          .open_calls = 1,
          .process_limit = 128'000'000};
}

TEST(Demand, ABatchClosesOnItsBodyItsReplyOrItsMemory) {
  DemandInputs state = roomy();
  EXPECT_EQ(demand_of(state).rows, 1000);
  state.row_body = 2000;
  EXPECT_EQ(demand_of(state).rows, 500);
  state.row_reply = 320'000;
  EXPECT_EQ(demand_of(state).rows, 100);
  state.row_memory = 3'200'000;
  EXPECT_EQ(demand_of(state).rows, 10);
}

TEST(Demand, AFullProcessStillGrantsEachStreamOneBatch) {
  DemandInputs state = roomy();
  state.process_bytes = state.process_limit;
  EXPECT_EQ(demand_of(state).rows, 0);
  state.open_requests = 0;
  EXPECT_EQ(demand_of(state).rows, 1000);
}

TEST(Demand, RepliesOfUnknownSizeComeOneAtATime) {
  DemandInputs state = roomy();
  state.row_reply = 0;
  EXPECT_EQ(demand_of(state).rows, 0);
}

TEST(Demand, ABlockIsWholeRequestsThatFitTheCache) {
  DemandInputs state = roomy();
  state.rows = 10;
  state.block_rows = 75;
  EXPECT_EQ(demand_of(state).rows, 70);
  EXPECT_EQ(demand_of(state).request_rows, 10);
  state.block_rows = 100'000;
  EXPECT_EQ(demand_of(state).rows, 520);
  state.rows = 1000;
  EXPECT_EQ(demand_of(state).rows, 1000);
}

TEST(Demand, IsForTwoLargeRowsWhereTheCodecComparesThem) {
  DemandInputs state{.rows = 1,
                     .body_bytes = 1'000'000,
                     .reply_bytes = 1'000'000,
                     .row_body = 300'000,
                     .row_memory = 300'000,
                     .process_limit = 100'000'000};
  EXPECT_EQ(demand_of(state).rows, 1);
  state.wants_pair = true;
  EXPECT_EQ(demand_of(state).rows, 2);
  EXPECT_EQ(demand_of(state).request_rows, 1);
}

}  // namespace
}  // namespace sluice
