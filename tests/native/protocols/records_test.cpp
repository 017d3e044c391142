// A reply that holds what was asked for is data. One that holds only a part of it, or none, is an error.

#include <gmock/gmock.h>

#include "harness.hpp"

namespace sluice::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using enum Type;

Harness rest(const std::vector<Field>& outputs, Texts path = {}) {
  Harness harness("rest", "/u/{id}");
  harness.options.reply_path = std::move(path);
  harness.scalars("id", Int64, {"7"});
  for (const Field& output : outputs) {
    harness.output(output);
  }
  return harness;
}

Field amount() { return typed(Float64, "amount"); }
Field orders(std::string name = "") { return list_of(struct_of({typed(Int32, "n")}), std::move(name)); }
auto is_failure() { return HasSubstr("holds an error"); }

TEST(ARecord, IsDataWhateverItsStatus) {
  EXPECT_EQ(rest({amount()}).decode(R"({"status":"failed","amount":10})", 1), "10");
  EXPECT_EQ(rest({amount()}).decode(R"({"status":404,"amount":0})", 1), "0");
  EXPECT_EQ(rest({amount()}).decode(R"({"success":false,"amount":10})", 1), "10");
  EXPECT_EQ(rest({amount()}).decode(R"({"error_message":"declined","amount":10})", 1), "10");
  EXPECT_EQ(rest({amount(), typed(Text, "paid")}).decode(R"({"status":"failed","amount":10,"paid":null})", 1),
            "10 | null");
  EXPECT_EQ(rest({typed(Float64)}, {"data", "amount"}).decode(R"({"status":"error","data":{"amount":10}})", 1), "10");
  EXPECT_EQ(rest({typed(Int32, "id"), struct_of({typed(Int32, "code")}, "error")})
                .decode(R"({"id":1,"error":{"code":503}})", 1),
            "1 | (503)");
}

TEST(ARecord, IsDataInABatchToo) {
  for (const auto& [protocol, reply] :
       {std::pair{"json", R"([{"status":"failed","amount":10},{"status":"failed","amount":null}])"},
        std::pair{"mlflow", R"({"predictions":{"status":["failed","failed"],"amount":[10,null]}})"},
        std::pair{"csv", "status,amount\nfailed,10\nfailed,\n"}}) {
    EXPECT_THAT(Harness(protocol).output(amount()).outcomes({.status = 200, .body = reply}, {0, 2}),
                ElementsAre("10", is_failure()));
  }
}

TEST(AFailure, IsNeverANullOrAnEmptyValue) {
  for (const char* reply : {R"({"status":"failed"})", R"({"status":"failed","amount":null})",
                            R"({"ok":false,"amount":null})", R"({"error":"no model","amount":0.0})"}) {
    EXPECT_THAT(rest({amount()}).decode(reply, 1), is_failure()) << reply;
  }
  EXPECT_THAT(rest({orders()}, {"orders"}).decode(R"({"success":false,"orders":[]})", 1), is_failure());
  EXPECT_THAT(rest({typed(Int32, "id"), amount()}).decode(R"({"id":7,"status":404})", 1), is_failure()) << "an echo";
  EXPECT_THAT(rest({typed(Text, "message")}).decode(R"({"status":"error","message":"no key"})", 1), is_failure());
  EXPECT_THAT(rest({typed(Float64)}).decode(R"({"error":"no key","code":401})", 1), is_failure()) << "not by name";
  EXPECT_THAT(rest({amount(), typed(Text, "name")}, {"data", "user"})
                  .decode(R"({"errors":[{"message":"forbidden"}],"data":{"user":{"amount":1,"name":null}}})", 1),
              is_failure());
  EXPECT_EQ(rest({typed(Bool)}).decode(R"({"ok":false})", 1), "0");
}

TEST(AListBesideErrors, IsDataOnlyWithoutANull) {
  const auto read = [](const std::string& items) {
    return rest({orders()}, {"data"}).decode(R"({"errors":[{"message":"closed"}],"data":)" + items + '}', 1);
  };
  EXPECT_THAT(read(R"([{"n":1},null])"), is_failure());
  EXPECT_THAT(read(R"([{"n":1},{"n":null,"other":1}])"), is_failure());
  EXPECT_EQ(read(R"([{"n":1,"other":null}])"), "[(1)]");
}

TEST(ANullStruct, IsNoStructOfNulls) {
  EXPECT_EQ(rest({amount()}, {"user"}).decode(R"({"user":null})", 1), "no struct");
  EXPECT_EQ(rest({amount()}, {"user"}).decode(R"({"user":{"amount":null}})", 1), "null");
  EXPECT_EQ(Harness("mlflow").output(amount()).decode(R"({"predictions":[null,{"amount":1}]})", 2), "no struct 1");
  EXPECT_EQ(Harness("json").output(amount()).output(typed(Int32, "n")).decode(R"({"amount":[null],"n":[1]})", 1),
            "null | 1");
  Harness each("json");
  each.options.reply_path = {"*", "user"};
  EXPECT_EQ(each.output(amount()).decode(R"([{"user":{"amount":1}},{"user":null}])", 2), "1 no struct");
}

TEST(AMemberInAnotherLetterCase, IsAnErrorAndNoNull) {
  const auto names_it = AllOf(HasSubstr("letter case"), HasSubstr("Write fullName"));
  const Field name = typed(Text, "fullname");
  const char* user = R"({"fullName":"a","plan":"b"})";
  EXPECT_THAT(rest({name, typed(Text, "plan")}).decode(user, 1), names_it);
  EXPECT_THAT(rest({name}).decode(user, 1), names_it);
  EXPECT_THAT(rest({typed(Text)}, {"fullname"}).decode(user, 1), names_it);
  EXPECT_THAT(rest({list_of(struct_of({name}))}).decode(R"([{"fullName":"a"}])", 1), names_it);
  EXPECT_THAT(rest({list_of(typed(Text))}, {"*", "fullname"}).decode(R"([{"fullName":"a"}])", 1), names_it);
  EXPECT_THAT(Harness("csv").output(name).output(typed(Text, "plan")).decode("fullName,plan\na,b\n", 1), names_it);
  EXPECT_EQ(rest({typed(Int32, "p"), typed(Int32, "P")}).decode(R"({"P":1})", 1), "null | 1");
}

TEST(ACharset, IsRead) {
  const auto in = [](const std::string& charset) { return "content-type:text/plain; charset=" + charset + '\n'; };
  EXPECT_EQ(rest({typed(Text, "a")}).decode("{\"a\":\"caf\xE9\"}", 1, in("ISO-8859-1")), "'café'");
  EXPECT_EQ(rest({typed(Text, "a")}).decode(R"({"a":"café"})", 1, in("ISO-8859-1")), "'café'") << "a wrong label";
  Harness text = rest({typed(Text)});
  text.options.reply_format = wire::ReplyFormat::Text;
  EXPECT_EQ(text.decode("\x14\x04\x30\x04", 1, in("utf-16le")), "'Да'");
  EXPECT_EQ(Harness("csv").output(Text).decode("\x80\n", 1, in("\"windows-1252\"")), "'€'");
  const auto whole = [&](Type type, const std::string& body, const char* charset) {
    Harness harness = rest({typed(type)});
    harness.options.reply_format = wire::ReplyFormat::Text;
    return harness.decode(body, 1, in(charset));
  };
  EXPECT_EQ(whole(Text, "\x93\xFA", "Shift_JIS"), "'日'");
  EXPECT_EQ(whole(Text, std::string("a\0", 2), "utf-16le"), "'a'");
  EXPECT_EQ(whole(Binary, "\xE9", "latin1"), "'\xE9'");
  EXPECT_THAT(whole(Text, "\xE9", "unheard-of"), HasSubstr("charset 'unheard-of'"));
}

auto has_more_pages() { return HasSubstr("nextPage=none"); }
constexpr const char* kNextLink = "link:</u?p=1>; rel=\"prev\", </u?p=3&a=1,2>; rel=\"next\"\n";

std::string page(const std::string& members) {
  return rest({orders()}, {"orders"}).decode(R"({"orders":[{"n":1}],)" + members + '}', 1);
}

TEST(AListWithMorePages, IsAnError) {
  EXPECT_THAT(rest({orders()}).decode(R"([{"n":1}])", 1, kNextLink), has_more_pages());
  EXPECT_THAT(rest({orders()}).decode(R"({"orders":[{"n":1}]})", 1, kNextLink), has_more_pages());
  EXPECT_THAT(rest({list_of(typed(Int32))}, {"*", "n"}).decode(R"([{"n":1}])", 1, kNextLink), has_more_pages());
  for (const char* sign :
       {R"("has_more":true)", R"("nextPageToken":"a")", R"("@odata.nextLink":"https://a")", R"("next":"https://a")",
        R"("_links":{"next":{"href":"/a"}})", R"("response_metadata":{"next_cursor":"a"})", R"("isLast":false)",
        R"("pageInfo":{"hasNextPage":true})", R"("meta":{"pagination":{"page":1,"total_pages":3}})",
        R"("total":50,"limit":1,"offset":48)", R"("page":2,"per_page":1,"total":3)", R"("offset":"itrA/recB")"}) {
    EXPECT_THAT(page(sign), has_more_pages()) << sign;
  }
  EXPECT_THAT(rest({typed(Text, "name"), struct_of({orders("nodes")}, "orders")})
                  .decode(R"({"name":"a","orders":{"nodes":[],"pageInfo":{"hasNextPage":true}}})", 1),
              has_more_pages());
  Harness first = rest({orders()});
  first.options.next_page = "none";
  EXPECT_EQ(first.decode(R"([{"n":1}])", 1, kNextLink), "[(1)]");
}

TEST(ALastPage, IsData) {
  for (const char* sign : {R"("has_more":false,"next_cursor":"a")", R"("nextPageToken":"")", R"("next":null)",
                           R"("next_cursor":0)", R"("links":{"prev":"/a","last":"/b"})", R"("next":"Tuesday")",
                           R"("page":3,"total_pages":3)", R"("page":0,"totalPages":1)",
                           R"("total":50,"limit":1,"offset":49)", R"("total":50,"limit":10)", R"("offset":"+02:00")"}) {
    EXPECT_EQ(page(sign), "[(1)]") << sign;
  }
  for (const char* link : {"link:</next>; rel=\"prev\"\n", "link:</a>; rel=\"next\"; results=\"false\"\n"}) {
    EXPECT_EQ(rest({orders()}).decode(R"([{"n":1}])", 1, link), "[(1)]") << link;
  }
  EXPECT_EQ(rest({orders()}).decode("[]", 1, kNextLink), "[]");
}

TEST(AReplyThatIsNoPagedList, IsDataWhateverFollowsIt) {
  const auto is_data = Not(has_more_pages());
  EXPECT_EQ(rest({amount()}).decode(R"({"amount":1,"orders":[{}],"has_more":true})", 1, kNextLink), "1");
  EXPECT_EQ(rest({typed(Int32)}, {"0", "n"}).decode(R"([{"n":1}])", 1, kNextLink), "1");
  EXPECT_THAT(rest({amount(), list_of(typed(Text), "tags")}).decode(R"({"amount":1,"tags":["a"]})", 1, kNextLink),
              is_data);
  EXPECT_THAT(rest({orders("orders")}).decode(R"({"id":7,"orders":[{"n":1}],"next":"/u/8"})", 1), is_data);
  EXPECT_THAT(rest({orders("orders")}).decode(R"({"orders":[{"n":1}],"friends":{"has_more":true}})", 1), is_data);
  EXPECT_EQ(rest({orders("orders"), typed(Text, "next")}).decode(R"({"orders":[{"n":1}],"next":"/a"})", 1, kNextLink),
            "[(1)] | '/a'")
      << "the user pages by hand";
}

}  // namespace
}  // namespace sluice::testing
