#include <gmock/gmock.h>

#include "harness.hpp"

namespace sluice::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Key;
using enum Type;

std::string line_of(Harness& harness, std::size_t row) {
  const Request request = harness.encode(Range{row, row + 1});
  std::string line = request.method + ' ';
  request.target.append_to(line, harness.target);
  return line;
}

Harness& with_header(Harness& harness, const std::string& value) {
  auto& header = harness.options.header_templates.emplace_back(std::make_unique<wire::HeaderTemplateT>());
  header->name = "x-tag";
  header->value = value;
  return harness;
}

TEST(Rest, KeepsARowsTextAsText) {
  Harness rest("rest", "/u/{id}/x?q={ID}&k=1");
  rest.scalars("id", Text, {"a/b", "?x=1&y", "#", "%41", "@other.host", "a\r\nb", "é +", "{id}", "..."});
  const Texts encoded{"a%2Fb",    "%3Fx%3D1%26y", "%23",      "%2541", "%40other.host",
                      "a%0D%0Ab", "%C3%A9%20%2B", "%7Bid%7D", "..."};
  for (std::size_t row = 0; row < encoded.size(); ++row) {
    EXPECT_EQ(line_of(rest, row), "GET /u/" + encoded[row] + "/x?q=" + encoded[row] + "&k=1");
  }
}

TEST(Rest, KeepsThePathsSlashesAndLeavesNullsOutOfTheQuery) {
  for (const std::string constant : {"", "?k=1"}) {
    Harness rest("rest", "/f/{+path}" + constant + "{?a,b}");
    rest.scalars("path", Text, {"x/y z", "?/#", "%2F", "x/../y"}).scalars("a", Text, {"1&", "null", "null", "1"});
    rest.scalars("b", Int32, {"2", "2", "null", "2"});
    const char* joint = constant.empty() ? "?" : "&";
    EXPECT_EQ(line_of(rest, 0), "GET /f/x/y%20z" + constant + joint + "a=1%26&b=2");
    EXPECT_EQ(line_of(rest, 1), "GET /f/%3F/%23" + constant + joint + "b=2");
    EXPECT_EQ(line_of(rest, 2), "GET /f/%252F" + constant);
    EXPECT_THAT(rest.screen(), ElementsAre(Key(3)));
    EXPECT_TRUE(rest.codec().needs_value(0));
    EXPECT_FALSE(rest.codec().needs_value(1));
  }
}

TEST(Rest, KeepsAKeyInTheBodyToo) {
  Harness rest("rest", "/orders/{=shop}");
  with_header(rest, "{{=}}{=id}").scalars("id", Int64, {"7"}).scalars("shop", Text, {"a"});
  EXPECT_EQ(line_of(rest, 0), "POST /orders/a");
  EXPECT_EQ(rest.encode().headers.find("x-tag"), "{=}7");
  EXPECT_EQ(rest.body(), R"({"id":7,"shop":"a"})");
}

TEST(Rest, DeletesNothingAtAnIdWithASlash) {
  Harness rest("rest", "/u/{a}/{+b}?q={b}");
  rest.options.method = "DELETE";
  EXPECT_THAT(rest.scalars("a", Text, {"7", "7/orders"}).scalars("b", Text, {"x/y", "x"}).screen(),
              ElementsAre(Key(1)));
}

TEST(Rest, RefusesAPathWithAnEmptyPart) {
  const auto faults = [](const char* target) {
    return Harness("rest", target).scalars("a", Text, {"/", "a//", "a/", "a//b", "/a", "a/b"}).screen();
  };
  EXPECT_THAT(faults("/u/{+a}"), ElementsAre(Key(0), Key(1), Key(2), Key(3), Key(4)));
  EXPECT_THAT(faults("/u{+a}"), ElementsAre(Key(0), Key(1), Key(2), Key(3)));
  EXPECT_THAT(faults("/u/{a}?q={+a}"), ElementsAre());
}

TEST(Rest, RefusesARowThatWouldChangeThePath) {
  const auto faults = [](const char* target) {
    return Harness("rest", target)
        .scalars("a", Text, {"", ".", "..", "ok", std::string(70'000, 'a'), "a/../b"})
        .screen();
  };
  EXPECT_THAT(faults("/u/{a}"), ElementsAre(Key(0), Key(1), Key(2), Key(4), Key(5)));
  EXPECT_THAT(faults("/u/.{a}/x"), ElementsAre(Key(0), Key(1), Key(4), Key(5)));
  EXPECT_THAT(faults("/u/{a}.json?q=/{a}"), ElementsAre(Key(4), Key(5)));
}

TEST(Rest, FillsAHeaderOnceAndWithOneLine) {
  Harness rest("rest");
  with_header(rest, "{{{a}}} {n}")
      .scalars("a", Text, {"{n}", "a\nb: c", "a\rb"})
      .scalars("n", Float64, {"1.5", "1", "1"});
  EXPECT_THAT(rest.screen(), ElementsAre(Key(1), Key(2)));
  EXPECT_EQ(rest.encode(Range{0, 1}).headers.lines(), "x-tag: {{n}} 1.5\r\n");
}

TEST(Rest, SendsTheOtherFeaturesAsTheBody) {
  const auto body = [](wire::Body form) {
    Harness rest("rest", "/u/{id}");
    rest.options.body = form;
    rest.options.params = R"({"k":true})";
    rest.scalars("id", Int64, {"7"}).scalars("a b", Text, {"1&2"}).scalars("gone", Int32, {"null"});
    rest.lists("l", Int32, {{"1", "2"}}).column(struct_of({typed(Bool, "b")}, "s"), {R"({"b":false})"});
    EXPECT_EQ(line_of(rest, 0), "POST /u/7");
    return rest.body();
  };
  EXPECT_EQ(body(wire::Body::Json), R"({"k":true,"a b":"1&2","gone":null,"l":[1,2],"s":{"b":false}})");
  EXPECT_EQ(body(wire::Body::Form), "k=true&a%20b=1%262&l=1&l=2&s=%7B%22b%22%3Afalse%7D");
}

TEST(Numbers, HaveNoExponentOutsideJson) {
  const Texts numbers{"0.000065", "-1.25e-7", "1e21", "0.5", "0.0001"};
  const Texts plain{"0.000065", "-0.000000125", "1000000000000000000000.0", "0.5", "0.0001"};
  for (std::size_t row = 0; row < numbers.size(); ++row) {
    const Range own{row, row + 1};
    Harness rest("rest", "/u?a={a}");
    rest.options.body = wire::Body::Form;
    rest.options.params = R"({"k":1.50E-05,"n":2e+2})";
    with_header(rest, "{a}").scalars("a", Float64, numbers).scalars("b", Float32, numbers);
    EXPECT_EQ(line_of(rest, row), "POST /u?a=" + plain[row]);
    EXPECT_EQ(rest.encode(own).headers.find("x-tag"), plain[row]);
    EXPECT_EQ(rest.body(own), "k=0.000015&n=200.0&b=" + plain[row]);
    EXPECT_EQ(Harness("csv").scalars("a", Float64, numbers).body(own), plain[row] + '\n');
    Harness chat("openai-chat");
    chat.options.prompt = "{a}";
    EXPECT_THAT(chat.scalars("a", Float64, numbers).body(own), HasSubstr('"' + plain[row] + '"'));
  }
  EXPECT_EQ(Harness("csv").lists("v", Float32, {{"1e-5", "-inf", "nan"}}).body(), "0.00001,-Infinity,\n");
  EXPECT_EQ(Harness("rest").scalars("a", Float64, {"0.000065"}).body(), R"({"a":6.5e-5})");
}

TEST(Rest, SendsFilesInParts) {
  Harness rest("rest");
  rest.options.body = wire::Body::Multipart;
  rest.column(struct_of({typed(Text, "filename"), typed(Binary, "content")}, "f"),
              {R"({"filename":"a\"b.png","content":"YQ=="})", R"({"filename":"a\r\nX: 1","content":""})",
               R"({"filename":"a"})"});
  EXPECT_THAT(rest.screen(), ElementsAre(Key(1), Key(2)));
  const Request request = rest.encode(Range{0, 1});
  const std::string_view type = request.headers.find("content-type").value_or("");
  const std::string dashes = "--" + std::string(type.substr(type.find('=') + 1));
  EXPECT_EQ(request.text, dashes +
                              "\r\nContent-Disposition: form-data; name=\"f\"; filename=\"a\\\"b.png\"\r\n"
                              "Content-Type: application/octet-stream\r\n\r\na\r\n" +
                              dashes + "--\r\n");
}

TEST(Rest, SendsOneColumnAsItIs) {
  const auto sent = [](const Field& field, const std::string& value) {
    Harness rest("rest");
    rest.options.body = wire::Body::Raw;
    const std::string body = rest.column(field, {value}).body();
    return rest.encode().headers.lines() + body;
  };
  EXPECT_EQ(sent(typed(Binary, "x"), R"("/w==")"), "Content-Type: application/octet-stream\r\n\xFF");
  EXPECT_EQ(sent(typed(Text, "x"), R"("a\"")"), "Content-Type: text/plain; charset=utf-8\r\na\"");
  EXPECT_EQ(sent(list_of(typed(Int32), "x"), "[1]"), "Content-Type: application/json\r\n[1]");
}

TEST(Rest, TakesTheWholeReplyOrNone) {
  const auto whole = [](Type type, const Reply& reply, const char* method = "POST") {
    Harness rest("rest");
    rest.options.method = method;
    rest.options.reply_format = wire::ReplyFormat::Text;
    rest.options.null_on = {404};
    return rest.output(type).decode(reply, {0, 1});
  };
  EXPECT_EQ(whole(Text, {.status = 200, .body = "<html> a\n"}), "'<html> a\n'");
  EXPECT_EQ(whole(Int32, {.status = 200, .body = " 12\r\n"}), "12");
  EXPECT_EQ(whole(Binary, {.status = 201, .body = "\xFF"}), "'\xFF'");
  EXPECT_EQ(whole(Text, {.status = 404, .body = "no such user"}), "null");
  EXPECT_THAT(whole(Text, {.status = 204}), HasSubstr("nullOn"));
  EXPECT_THAT(whole(Text, {.status = 202, .body = "queued"}), HasSubstr("only accepts"));
  EXPECT_THAT(whole(Text, {.status = 200, .body = "\xFF"}), HasSubstr("not UTF-8"));
  EXPECT_THAT(whole(Text, {.status = 200, .body = "cut", .ended_by_close = true}, "GET"), HasSubstr("<retried"));
  EXPECT_EQ(whole(Text, {.status = 200, .body = "made", .ended_by_close = true}), "'made'");
}

}  // namespace
}  // namespace sluice::testing
