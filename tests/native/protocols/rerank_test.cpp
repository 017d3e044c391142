#include <gmock/gmock.h>

#include "harness.hpp"
#include "matchers.hpp"

namespace sluice::testing {
namespace {

using ::testing::HasSubstr;

Harness reranker() {
  Harness harness("rerank");
  harness.scalars("q", Type::Text, {"q"}).lists("d", Type::Text, {{"a", "b"}}).output(Type::Float64, true);
  return harness;
}

TEST(Rerank, GivesScoresInTheDocumentsOrder) {
  EXPECT_EQ(reranker().body(), R"({"documents":["a","b"],"query":"q"})");
  for (const char* reply : {R"({"results":[{"index":1,"relevance_score":9},{"index":0,"relevance_score":-1}]})",
                            R"([{"index":1,"score":9},{"index":0,"score":-1}])"}) {
    EXPECT_EQ(reranker().decode(reply, 1), "[-1,9]");
  }
  for (const char* reply : {R"([{"index":1,"score":9}])", R"([{"score":9},{"score":1}])",
                            R"([{"index":1,"score":9},{"index":1,"score":1}])"}) {
    EXPECT_THAT(reranker().decode(reply, 1), HasSubstr("one result for each of 2 documents"));
  }
  EXPECT_THAT(reranker().decode({.status = 422, .body = "maximum allowed batch size 1"}, {0, 1}), failed("Explode"));
}

}  // namespace
}  // namespace sluice::testing
