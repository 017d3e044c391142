#include "rest_job.hpp"

namespace sluice::testing {
namespace {

using ::testing::ElementsAre;

enum class Style : std::uint8_t { kLink, kUrl, kCursor, kHeaderCursor, kGraphQl, kLastId, kNumber, kNumberInBody };
constexpr std::uint32_t kStyles = 8;

// Each row has a list, which is cut into pages at random. Where a style allows it, some are empty.
class PagedService {
 public:
  PagedService(RestJob& job, Style style, std::size_t rows) : style_(style), pages_(rows) {
    std::mt19937& random = job.world.random;
    std::size_t item = 0;
    for (std::vector<Texts>& pages : pages_) {
      pages.resize(1 + (random() % 6));
      for (Texts& page : pages) {
        const bool may_be_empty = style < Style::kLastId || pages.size() == 1;
        page.resize((random() % 4) + (may_be_empty ? 0 : 1));
        std::ranges::generate(page, [&] { return formatted(R"({{"id":{},"t":"a\"é"}})", ++item); });
      }
    }
    const auto names = std::to_array<std::pair<const char*, const char*>>({{"header:Link", ""},
                                                                           {"@odata.nextLink", ""},
                                                                           {"meta.next", "at"},
                                                                           {"header:X-Next", "at"},
                                                                           {"pageInfo.endCursor", "variables.at"},
                                                                           {"items.-1.id", "after"},
                                                                           {"", "page"},
                                                                           {"", "page"}});
    std::tie(job.options.next_page, job.options.page_param) = names.at(static_cast<std::size_t>(style));
    job.options.params = style == Style::kGraphQl || style == Style::kNumberInBody ? R"({"query":"q"})" : "";
    job.options.reply_path = {"items"};
  }

  [[nodiscard]] Texts whole_lists() const {
    Texts lists;
    for (const std::vector<Texts>& pages : pages_) {
      Texts all;
      std::ranges::for_each(pages, [&](const Texts& page) { all.insert(all.end(), page.begin(), page.end()); });
      lists.push_back(list_of(all));
    }
    return lists;
  }

  Reply answer(const Seen& seen) {
    const std::string all = seen.target + ' ' + seen.body;
    repeats += asked_.insert(all).second ? 0 : 1;
    const std::vector<Texts>& pages = pages_.at(number_after(all, "/rows/"));
    const std::size_t page = page_in(all, pages);
    const bool has_next = page + 1 < pages.size();
    const std::string link = formatted("{}?at={}", seen.target.substr(0, seen.target.find('?')), page + 1);
    Reply reply = ok(R"({"items":)" + list_of(page < pages.size() ? pages[page] : Texts{}));
    if (style_ == Style::kLink && has_next) {
      reply.headers.add({"Link", formatted(R"(</first>; rel="first", <http://10.0.0.1{}>; rel="next")", link)});
    } else if (style_ == Style::kUrl && has_next) {
      reply.body += formatted(R"(,"@odata.nextLink":"{}")", link);
    } else if (style_ == Style::kCursor) {
      reply.body += formatted(R"(,"meta":{{"next":{}}})", has_next ? formatted(R"("{}&=")", page + 1) : "null");
    } else if (style_ == Style::kHeaderCursor) {
      reply.headers.add({"X-Next", has_next ? std::to_string(page + 1) : ""});
    } else if (style_ == Style::kGraphQl) {
      reply.body += formatted(R"(,"pageInfo":{{"endCursor":{},"hasNextPage":{}}})", page + 1, has_next);
    } else if (style_ == Style::kLastId) {
      reply.body += formatted(R"(,"has_more":{})", has_next);
    }
    reply.body += '}';
    return reply;
  }

  // Requests that it had answered before.
  std::size_t repeats = 0;

 private:
  static std::string list_of(const Texts& items) {
    std::string list;
    std::ranges::for_each(items, [&](const std::string& item) { list += (list.empty() ? "" : ",") + item; });
    return '[' + list + ']';
  }

  [[nodiscard]] std::size_t page_in(const std::string& request, const std::vector<Texts>& pages) const {
    if (style_ == Style::kLastId) {
      const std::size_t last = number_after(request, "after=");
      const auto is_after = [&](const Texts& page) { return page.empty() || number_after(page[0], ":") > last; };
      return std::ranges::find_if(pages, is_after) - pages.begin();
    }
    if (style_ >= Style::kNumber) {
      return number_after(request, style_ == Style::kNumber ? "page=" : "\"page\":") - 1;
    }
    return number_after(request, style_ == Style::kGraphQl ? R"({"query":"q","variables":{"at":)" : "at=");
  }

  Style style_;
  std::vector<std::vector<Texts>> pages_;
  std::set<std::string> asked_;
};

TEST(Pages, ComeBackWholeInEachStyleWhateverFailsBetweenThem) {
  using enum Fault::Kind;
  for (std::uint32_t seed = 0; seed < 15 * kStyles; ++seed) {
    SCOPED_TRACE(seed);
    RestJob job("/rows/{x}", seed);
    PagedService service(job, static_cast<Style>(seed % kStyles), 25);
    const Duration outage = 1ms * (job.world.random() % 60);
    job.world.add_server({.faults = {{.kind = kRefuse, .from = outage, .until = outage + 3s},
                                     {.kind = kStatus, .status = 503, .share = 0.05},
                                     {.kind = kStatus, .status = 429, .share = 0.05, .headers = "Retry-After: 1"},
                                     {.kind = kReset, .share = 0.03},
                                     {.kind = kStaleConnection, .share = 0.03},
                                     {.kind = kHang, .share = 0.01}},
                          .answer = [&](const Seen& seen) { return service.answer(seen); }});
    ASSERT_EQ(job.run(25), service.whole_lists());
    ASSERT_EQ(service.repeats, 0);
  }
}

TEST(Pages, EndInTheRowsErrorAndNeverInAPartOfTheList) {
  RestJob job("/{x}");
  job.options.next_page = "next";
  job.options.reply_path = {"items"};
  job.options.max_pages = 5;
  job.options.null_on = {404};
  job.config.max_reply_bytes = 20'000;
  job.world.add_server({.answer = [](const Seen& seen) {
    const std::string kind = seen.target.substr(1, seen.target.find('?') - 1);
    const std::size_t page = number_after(seen.target, "p=");
    const std::map<std::string, std::string> links{{"loop", "?p=1"},
                                                   {"far", "http://other/"},
                                                   {"cursor", "abc"},
                                                   {"five", page < 4 ? formatted("?p={}", page + 1) : ""}};
    if (kind == "none" || (page > 0 && (kind == "gone" || kind == "refused"))) {
      return Reply{.status = kind == "refused" ? 400U : 404U};
    }
    return ok(formatted(R"({{"items":["{}"],"{}":"{}"}})", kind == "large" ? std::string(9000, 'a') : "",
                        kind == "typo" ? "nextPageToken" : "next",
                        links.contains(kind) ? links.at(kind) : formatted("?p={}", page + 1)));
  }});
  EXPECT_THAT(job.run({"five", "none", "loop", "endless", "large", "far", "cursor", "typo", "gone", "refused", "five"}),
              ElementsAre(R"(["","","","",""])", "skipped", "reply", "reply", "reply", "reply", "reply", "reply",
                          "reply", "rejected", R"(["","","","",""])"));
  std::size_t row = 2;
  for (const char* cure :
       {"circle", "maxPages (5)", "maxReplyBytes", "allowHosts", "Set pageParam", "nextPageToken", "later page"}) {
    EXPECT_THAT(job.message(row++), HasSubstr(cure));
  }
}

TEST(Pages, DoNotEndAtACursorThatIsSpelledOrPlacedOtherwise) {
  RestJob job("/{x}");
  job.options.next_page = "data.after_id";
  job.options.page_param = "at";
  job.options.reply_path = {"items"};
  job.world.add_server({.answer = [](const Seen& seen) {
    const std::map<std::string, std::string> rests{{"/spelled", R"("data":{"afterId":"b"})"},
                                                   {"/placed", R"("after_id":"b")"},
                                                   {"/last", R"("afterId":null)"},
                                                   {"/echo", R"("data":{"after_id":"b"})"},
                                                   {"/echo?at=b", R"("asked":{"after_id":"b"})"}};
    return ok(R"({"items":[1],)" + rests.at(seen.target) + '}');
  }});
  EXPECT_THAT(job.run({"last", "spelled", "placed", "echo"}), ElementsAre("[1]", "reply", "reply", "[1,1]"));
  EXPECT_THAT(job.message(1), HasSubstr("data.afterId"));
}

TEST(Pages, ThatAreCountedEndAtOneThatSaysItIsTheLast) {
  RestJob job("/{x}");
  job.options.page_param = "page";
  job.options.reply_path = {"items"};
  job.world.add_server({.answer = [](const Seen& seen) {
    const std::size_t page = number_after(seen.target, "page=");
    return ok(formatted(R"({{"items":[{}],{}}})", page,
                        seen.target.starts_with("/flag") ? formatted(R"("has_more":{})", page < 2)
                                                         : formatted(R"("meta":{{"page":{},"total_pages":3}})", page)));
  }});
  EXPECT_THAT(job.run({"flag", "count"}), ElementsAre("[1,2]", "[1,2,3]"));
  EXPECT_EQ(job.world.requests(), 5);
}

TEST(Pages, DoNotEndAtAHeaderThatIsMisspelled) {
  RestJob job("/{x}");
  job.options.next_page = "header:X-Next-Pag";
  job.options.page_param = "page";
  job.world.add_server(
      {.answer = [](const Seen& seen) { return ok("[1]", {{"x-next-page", seen.target == "/more" ? "2" : ""}}); }});
  EXPECT_THAT(job.run({"last", "more"}), ElementsAre("[1]", "reply"));
  EXPECT_THAT(job.message(1), HasSubstr("X-Next-Page"));
}

TEST(Pages, EndAtTheFirstWhateverOtherLinksItHas) {
  for (const char* place : {"_links.next.href", "header:Link"}) {
    RestJob job("/{x}");
    job.options.next_page = place;
    job.options.reply_path = {"items"};
    job.world.add_server({.answer = [](const Seen& /*seen*/) {
      return ok(R"({"items":[1],"href":"/a","link":"/b","_links":{"self":{"href":"/a"}}})");
    }});
    EXPECT_THAT(job.run(1), ElementsAre("[1]")) << place;
  }
}

TEST(Pages, AreCountedFromTheUrlsOwnNumberAndNotWhereItIsIgnored) {
  RestJob job("/{x}?page=0&size=1");
  job.options.page_param = "page";
  job.options.max_pages = 3;
  job.world.add_server({.answer = [](const Seen& seen) {
    const std::size_t page = seen.target.starts_with("/deaf") ? 0 : number_after(seen.target, "page=");
    return ok(page < 3 && seen.target.ends_with("&size=1") ? formatted("[{}]", page) : "[]");
  }});
  EXPECT_THAT(job.run({"good", "deaf"}), ElementsAre("[0,1,2]", "reply"));
  EXPECT_THAT(job.message(1), HasSubstr("same as the one before"));
}

TEST(Pages, ThatAreCountedGoOnWhileTheyShowMore) {
  RestJob job("/{x}");
  job.options.page_param = "page";
  job.options.reply_path = {"items"};
  job.options.null_on = {404};
  const std::map<std::string, std::string> pages{{"/gap?page=1", R"({"items":[1],"has_more":true})"},
                                                 {"/gap?page=2", R"({"items":[],"has_more":true})"},
                                                 {"/gap?page=3", R"({"items":[2],"has_more":false})"},
                                                 {"/lost?page=1", R"({"items":[1],"page":1,"total_pages":3})"}};
  job.world.add_server({.answer = [&](const Seen& seen) {
    return pages.contains(seen.target) ? ok(pages.at(seen.target)) : Reply{.status = 404};
  }});
  EXPECT_THAT(job.run({"gap", "lost"}), ElementsAre("[1,2]", "reply"));
  EXPECT_THAT(job.message(1), HasSubstr("later page"));
}

TEST(Pages, AreCountedInItemsByAnOffset) {
  RestJob job("/{x}");
  job.options.page_param = "offset";
  const std::map<std::string, std::string> pages{
      {"/a?offset=0", "[0,1,2]"}, {"/a?offset=3", "[3,4]"}, {"/a?offset=5", "[]"}};
  job.world.add_server({.answer = [&](const Seen& seen) { return ok(pages.at(seen.target)); }});
  EXPECT_THAT(job.run(Texts{"a"}), ElementsAre("[0,1,2,3,4]"));
  job.options.page_param = "startIndex";
  EXPECT_THAT(job.run(Texts{"a"}), ElementsAre(HasSubstr("from 0 or from 1")));
}

TEST(Pages, GoOnAfterAnItemWhoseIdLooksLikeTheLastCursor) {
  RestJob job("/{x}");
  job.options.next_page = "data.-1.id";
  job.options.page_param = "after";
  job.options.reply_path = {"data"};
  const std::map<std::string, std::string> pages{
      {"/a", R"({"id":-1})"}, {"/a?after=-1", R"({"id":0})"}, {"/a?after=0", R"({"id":1})"}, {"/a?after=1", ""}};
  job.world.add_server({.answer = [&](const Seen& seen) {
    return ok(formatted(R"({{"data":[{}],"next":0}})", pages.at(seen.target)));
  }});
  EXPECT_THAT(job.run(Texts{"a"}), ElementsAre(R"([{"id":-1},{"id":0},{"id":1}])"));
  job.options.next_page = "next";
  EXPECT_THAT(job.run(Texts{"a"}), ElementsAre(R"([{"id":-1}])"));
}

TEST(Pages, OfGraphQlAreAnErrorWithANullBesideErrors) {
  RestJob job("/{x}");
  job.options.next_page = "next";
  job.options.reply_path = {"data"};
  wire::FieldT& list = *job.config.outputs.front();
  list.type = Type::List;
  list.children.emplace_back(std::make_unique<wire::FieldT>())->type = Type::Json;
  job.world.add_server({.answer = [](const Seen& seen) {
    return ok(seen.target.ends_with("?p") ? R"({"data":[2,null],"next":null,"errors":[{"message":"closed"}]})"
                                          : R"({"data":[1],"next":"?p"})");
  }});
  EXPECT_THAT(job.run(1), ElementsAre("reply"));
  EXPECT_THAT(job.message(0), HasSubstr("closed"));
}

TEST(Pages, WaitForMemory) {
  RestJob job("/{x}");
  job.options.next_page = "header:Link";
  job.config.max_memory = 2 << 20U;
  job.config.concurrency = 64;
  const std::string list = "[\"" + std::string(10'000, 'a') + "\"]";
  job.world.add_server({.answer = [&](const Seen& seen) {
    const std::size_t page = number_after(seen.target, "p=");
    return ok(list, {{"Link", formatted("<?p={}>; rel={}", page + 1, page < 49 ? "next" : "last")}});
  }});
  for (const std::string& whole : job.run(64)) {
    ASSERT_EQ(whole.size(), (50 * (list.size() - 1)) + 1);
  }
  // All rows at once would keep 32 MB.
  EXPECT_LT(job.executor->most_bytes, 2 * job.config.max_memory);
}

TEST(Pages, OfABulkLookupAreJoinedAndUrlsStayShort) {
  for (const std::size_t longest : {8000, 300}) {
    RestJob job("/users?ids={x*}");
    job.options.next_page = "header:Link";
    job.config.batch_size = 1000;
    std::size_t longest_seen = 0;
    std::size_t too_long = 0;
    job.world.add_server({.answer = [&](const Seen& seen) {
      longest_seen = std::max(longest_seen, seen.target.size());
      if (seen.target.size() > longest) {
        ++too_long;
        return Reply{.status = 414};
      }
      // The first page has the odd ids, and the second every fourth.
      const bool is_second = seen.target.ends_with("&p");
      std::string found;
      for (std::size_t at = seen.target.find('='); at != std::string::npos; at = seen.target.find(',', at + 1)) {
        const std::size_t id = std::stoul(seen.target.substr(at + 1));
        found.insert(0, (is_second ? id % 4 == 0 : id % 2 == 1) ? formatted(R"({{"x":{}}},)", id) : "");
      }
      return ok('[' + found + "null]", {{"Link", is_second ? "" : formatted("<{}&p>; rel=next", seen.target)}});
    }});
    const Texts found = job.run(5000, [](std::size_t row) { return std::to_string(row / 2); });
    ASSERT_EQ(found.size(), 5000) << found.front();
    for (std::size_t row = 0; row < found.size(); ++row) {
      ASSERT_EQ(found[row], row / 2 % 4 == 2 ? "" : formatted(R"({{"x":{}}})", row / 2));
    }
    EXPECT_LT(longest_seen, 2000);
    EXPECT_LT(too_long, 100);
    EXPECT_LT(job.world.requests(), longest > 2000 ? 30 : 400);
  }
}

}  // namespace
}  // namespace sluice::testing
