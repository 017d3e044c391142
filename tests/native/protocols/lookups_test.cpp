#include <gmock/gmock.h>

#include "harness.hpp"

namespace sluice::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Key;
using ::testing::StartsWith;
using enum Type;

std::string target_for(const std::string& target) {
  Harness rest("rest", target);
  std::string filled;
  rest.scalars("id", Text, {"b", "a&", "b"}).encode().target.append_to(filled, target);
  return filled;
}

std::string names_in(const std::string& reply, const std::string& path = "", Type type = Int64,
                     const Texts& ids = {"1", "2", "1", "3"}) {
  Harness rest("rest", "/u?ids={id*}");
  rest.options.output_name = "name";
  rest.options.reply_path.assign(path.empty() ? 0 : 1, path);
  return rest.scalars("id", type, ids).output(Text).decode(reply, ids.size());
}

TEST(Lookups, ListEachIdOnce) {
  EXPECT_EQ(target_for("/u/{id*}.json"), "/u/b,a%26.json");
  EXPECT_EQ(target_for("/u?k=1{?id*}"), "/u?k=1&id=b&id=a%26");
  EXPECT_THAT(Harness("rest", "/u?ids={id*}").scalars("id", Text, {"a", "a,b", ""}).screen(),
              ElementsAre(Key(1), Key(2)));
}

TEST(Lookups, SendAFlatListOfAnyType) {
  const auto body = [](wire::Body form, Type type, const Texts& ids) {
    Harness rest("rest");
    rest.options.match_on = "key=ids";
    rest.options.body = form;
    rest.scalars("ids", type, ids);
    return form == wire::Body::Raw ? rest.body() : rest.scalars("lang", Text, {"de", "de", "de"}).body();
  };
  EXPECT_EQ(body(wire::Body::Json, Int64, {"7", "8", "7"}), R"({"ids":[7,8],"lang":"de"})");
  EXPECT_EQ(body(wire::Body::Form, Text, {"a", "b,", "a"}), "ids=a&ids=b%2C&lang=de");
  EXPECT_EQ(body(wire::Body::Raw, Decimal, {"1.50", "2.00", "3.00"}), "[1.50,2.00,3.00]");
}

TEST(Lookups, PlaceResultsByTheirIdsAndLeaveTheOthersNull) {
  const std::string placed = "'a' null 'a' 'c'";
  EXPECT_EQ(names_in(R"([{"id":3,"name":"c"},null,{"id":"1","name":"a"},{"id":"1","name":"a"}])"), placed);
  EXPECT_EQ(names_in(R"({"users":{"3":{"name":"c"},"1":{"name":"a"},"2":null}})", "users"), placed);
  EXPECT_EQ(names_in(R"([{"id":1.5,"name":"a"},{"id":1e2,"name":"b"}])", "", Decimal, {"100.00", "1.50"}), "'b' 'a'");
  EXPECT_EQ(names_in(R"([{"id":"7","name":"a"}])", "", Text, {"007", "7"}), "null 'a'");
  EXPECT_EQ(names_in("[]"), "null null null null");
}

TEST(Lookups, TakeNothingForANullThatMayBeAMistake) {
  EXPECT_THAT(names_in(R"([{"id":9,"name":"z"}])"), HasSubstr("none of the ids under 'id'"));
  EXPECT_THAT(names_in(R"([{"uid":1,"name":"a"}])"), HasSubstr("Check matchOn"));
  EXPECT_THAT(names_in(R"({"users":[]})"), HasSubstr("Set replyPath"));
  EXPECT_THAT(names_in(R"([{"id":1,"name":"a"},{"id":1,"name":"b"}])"), HasSubstr("several results"));
  EXPECT_THAT(names_in(R"({"users":[{"id":1,"name":"a"}],"has_more":true})", "users"), StartsWith("doubt: "));
  EXPECT_THAT(names_in(R"({"users":[{"id":1,"name":"a"}],"errors":["2 failed"]})", "users"),
              HasSubstr("holds an error"));
  EXPECT_THAT(names_in(R"({"error":"no"})"), HasSubstr("holds an error"));
}

}  // namespace
}  // namespace sluice::testing
