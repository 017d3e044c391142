// A column of URLs. No socket is opened here, so any address can be named.

#include "identity.hpp"
#include "rest_job.hpp"

namespace sluice::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

// Answers with the host and the key that it got. `/STATUS?URL` redirects.
Reply echo(const Seen& seen) {
  if (const std::size_t query = seen.target.find('?'); query != std::string::npos) {
    return moved(number_after(seen.target, "/"), seen.target.substr(query + 1));
  }
  return ok(formatted(R"("{}{}")", seen.host, seen.headers.find("key") ? " with the key" : ""));
}

class Hosts : public ::testing::Test {
 protected:
  Hosts() { job.options.allow_hosts = {"*"}; }

  Server& add(const std::string& name, Server server = {}) {
    server.ip = server.ip.empty() ? formatted("11.0.0.{}", job.world.servers.size() + 1) : server.ip;
    server.answer = server.answer ? server.answer : echo;
    job.world.names[name] = {server.ip};
    return job.world.add_server(std::move(server));
  }

  RestJob job{"{x}"};
};

TEST_F(Hosts, WithAPrivateAddressGetNothingUnlessTheyAreNamed) {
  add("open.example");
  const Server& inside = add("inside.example", {.ip = "10.0.0.9"});
  const Server& loopback = add("localhost", {.ip = "127.0.0.1"});
  const Server& link_local = add("mapped.example", {.ip = "::ffff:169.254.0.1"});
  job.world.names["both.example"] = {"10.0.0.9", "11.0.0.1"};
  const Texts refused{"http://inside.example/", "http://LOCALHOST./",           "http://127.0.0.1/",
                      "http://mapped.example/", "http://[::ffff:7f00:1]/",      "http://2130706433/",
                      "http://0x7f.1/",         "http://open.example@10.0.0.9/"};
  EXPECT_THAT(job.run(refused), Each("invalid"));
  Texts redirects;
  for (const std::string& url : refused) {
    redirects.push_back("http://open.example/302?/301?" + url);
  }
  EXPECT_THAT(job.run(redirects), Each(::testing::AnyOf("invalid", "reply")));
  job.options.allow_hosts = {"*.example"};
  EXPECT_THAT(job.run({"http://inside.example", "http://both.example", "http://example", "http://open.example.other"}),
              ElementsAre("invalid", R"("both.example")", "invalid", "invalid"));
  EXPECT_EQ(inside.requests + loopback.requests + link_local.requests, 0);

  job.options.allow_hosts = {"*", "inside.example:8080"};
  EXPECT_THAT(job.run({"http://inside.example:8080", "http://inside.example:22", "http://10.0.0.9:8080"}),
              ElementsAre(R"("inside.example:8080")", "invalid", "invalid"));
}

TEST_F(Hosts, AreJudgedAgainWhenTheirNameLeadsElsewhere) {
  add("fickle.example", {.request_time = 1s});
  const Server& inside = add("inside.example", {.ip = "10.0.0.9"});
  job.world.after(10s, nullptr, [this] { job.world.names["fickle.example"] = {"10.0.0.9"}; });
  const Texts outcomes = job.run(500, [](std::size_t /*row*/) { return "http://fickle.example/"; });
  EXPECT_EQ(outcomes.front(), R"("fickle.example")");
  EXPECT_EQ(outcomes.back(), "invalid");
  EXPECT_EQ(inside.requests, 0);
}

TEST_F(Hosts, GetCredentialsOnlyIfTheyAreTheScorersOwn) {
  add("api.example");
  add("a.cdn.example");
  job.options.allow_hosts = {"api.example", "*.cdn.example"};
  job.config.credentials = std::make_unique<wire::CredentialsT>(job.world.credentials());
  EXPECT_THAT(
      job.run({"https://api.example/", "http://api.example/", "https://api.example:8443/", "https://a.cdn.example/",
               "https://api.example/303?/a", "https://api.example/307?https://a.cdn.example/",
               "https://api.example/302?https://b.example/", "https://api.example/301?"}),
      ElementsAre(R"("api.example with the key")", R"("api.example")", R"("api.example:8443")", R"("a.cdn.example")",
                  R"("api.example with the key")", R"("a.cdn.example")", "reply", "reply"));
}

TEST(Redirects, FromTheScorersUrlLeaveItsCredentialsBehind) {
  RestJob job("/{+x}");
  job.options.allow_hosts = {"files.example"};
  job.config.credentials = std::make_unique<wire::CredentialsT>(job.world.credentials());
  job.world.names["files.example"] = {"10.0.0.2"};
  const std::map<std::string, std::string> moves{
      {"/near", "/a"}, {"/far", "http://files.example/a"}, {"/unlisted", "http://10.0.0.2/a"}, {"/loop", "loop"}};
  job.world.add_server({.answer = [&](const Seen& seen) {
    return moves.contains(seen.target) ? moved(302, moves.at(seen.target)) : echo(seen);
  }});
  job.world.add_server({.answer = echo});
  EXPECT_THAT(job.run({"near", "far", "unlisted", "loop"}),
              ElementsAre(R"("10.0.0.1 with the key")", R"("files.example")", "reply", "reply"));
  EXPECT_THAT(job.message(3), HasSubstr("10 redirects"));
  EXPECT_EQ(job.world.servers[1].requests, 1);
}

TEST_F(Hosts, ThatAreDeadOrSlowCostOnlyTheirOwnRows) {
  using enum Fault::Kind;
  const Texts names{"hangs", "refuses", "drops", "unknown", "unlisted", "broken", "full", "slow", "flaky", "good"};
  add("hangs", {.faults = {{.kind = kHang}}});
  add("refuses", {.faults = {{.kind = kRefuse}}});
  add("drops", {.faults = {{.kind = kDropPackets}}});
  job.world.hanging_names = {"unknown"};
  job.world.names["unlisted"] = {};
  add("broken", {.faults = {{.kind = kStatus, .status = 502}}});
  add("full", {.faults = {{.kind = kStatus, .status = 429, .headers = "Retry-After: 3600"}}});
  add("slow", {.request_time = 5s});
  add("flaky", {.faults = {{.kind = kRefuse, .from = 20ms, .until = 10s}}});
  const Server& good = add("good");
  const Texts outcomes = job.run(1000, [&](std::size_t row) { return "http://" + names[row % names.size()]; });
  const Texts expected{"timeout",  "connection", "timeout",   "connection", "connection",
                       "rejected", "rejected",   R"("slow")", R"("flaky")", R"("good")"};
  ASSERT_EQ(outcomes.size(), 1000) << outcomes.front();
  for (std::size_t row = 0; row < outcomes.size(); ++row) {
    ASSERT_EQ(outcomes[row], expected[row % names.size()]) << row << ' ' << job.message(row);
  }
  EXPECT_LT(good.arrivals.back() - good.arrivals.front(), 1s);
  EXPECT_LT(job.world.elapsed(), 200s);
  for (const std::size_t dead : {0, 1, 2, 4}) {
    EXPECT_LT(job.world.servers[dead].requests, 10) << dead;
  }
}

TEST_F(Hosts, AreTriedAtEachAddressBeforeTheyAreGivenUp) {
  job.config.request_timeout_ms = 10'000;
  job.config.startup_timeout_ms = 30'000;
  Texts ips;
  for (const char* dead : {"a", "b", "c"}) {
    ips.push_back(add(dead, {.faults = {{.kind = Fault::Kind::kDropPackets}}}).ip);
  }
  ips.push_back(add("last").ip);
  job.world.names["last"] = ips;
  EXPECT_EQ(job.run(Texts(5, "http://last")), Texts(5, R"("last")"));
}

TEST_F(Hosts, ShareLimitsOnlyAmongScorersThatAllowTheSame) {
  const auto key_with = [](RestJob& scorer, const Texts& hosts) {
    scorer.options.allow_hosts = hosts;
    return service_key(scorer.config);
  };
  EXPECT_NE(key_with(job, {"a"}), key_with(job, {"b"}));
  EXPECT_EQ(key_with(job, {"a", "b"}), key_with(job, {"b", "a"}));
  RestJob with_own_host("/{x}");
  EXPECT_EQ(key_with(with_own_host, {"a"}), key_with(with_own_host, {"b"}));
}

TEST_F(Hosts, EachHaveAPoliteLimitThatRefusalsLower) {
  const Server& wide = add("wide", {.workers = 1, .request_time = 20ms});
  const Server& narrow = add("narrow", {.request_time = 200ms, .admits = 2});
  const Texts outcomes = job.run(1000, [](std::size_t row) { return row % 2 == 0 ? "http://wide" : "http://narrow"; });
  EXPECT_THAT(outcomes, Each(::testing::AnyOf(R"("wide")", R"("narrow")")));
  EXPECT_EQ(wide.largest_queue + 1, 8);
  EXPECT_LT(narrow.refusals, 100);
}

TEST_F(Hosts, TakeBoundedSocketsAndMemoryHoweverManyTheyAre) {
  constexpr std::size_t kHosts = 10'000;
  const std::string file = '"' + std::string(10'000, 'a') + '"';
  const Server& all = add(
      "all", {.workers = kUnlimited, .request_time = 100ms, .answer = [&](const Seen& /*seen*/) { return ok(file); }});
  const Server& dead = add("dead", {.faults = {{.kind = Fault::Kind::kRefuse}}});
  for (std::size_t host = 0; host < kHosts; ++host) {
    job.world.names[formatted("h{}", host)] = {host % 50 == 7 ? dead.ip : all.ip};
  }
  job.config.max_memory = 16 << 20U;
  const Texts outcomes = job.run(kHosts, [](std::size_t row) { return formatted("http://h{}/", row); });
  EXPECT_EQ(std::ranges::count(outcomes, file), kHosts - (kHosts / 50));
  EXPECT_EQ(std::ranges::count(outcomes, "connection"), kHosts / 50);
  EXPECT_LE(job.executor->most_in_flight, 512);
  EXPECT_LT(job.executor->most_bytes, job.config.max_memory * 5 / 4);
  EXPECT_LT(job.world.elapsed(), 10s);
  EXPECT_EQ(dead.requests, 3 * (kHosts / 50));
}

TEST_F(Hosts, BehindASlowOneAreNotFetchedBeyondMemory) {
  const std::string file = '"' + std::string(50'000, 'a') + '"';
  add("slow", {.request_time = 5s});
  add("files", {.answer = [&](const Seen& seen) { return ok(number_after(seen.target, "/") < 100 ? "1" : file); }});
  job.config.max_memory = 4 << 20U;
  const Texts outcomes =
      job.run(2000, [](std::size_t row) { return formatted("http://{}/{}", row == 99 ? "slow" : "files", row); });
  EXPECT_EQ(std::ranges::count(outcomes, file), 1900);
  EXPECT_LT(job.executor->most_bytes, job.config.max_memory * 5 / 4);
}

TEST_F(Hosts, WithLargerFilesThanExpectedWaitForMemoryAndAllCome) {
  const std::string file = '"' + std::string(500'000, 'a') + '"';
  add("files", {.answer = [&](const Seen& seen) { return ok(number_after(seen.target, "/") < 100 ? "1" : file); }});
  job.config.max_memory = 2 << 20U;
  const Texts outcomes = job.run(200, [](std::size_t row) { return formatted("http://files/{}", row); });
  EXPECT_EQ(std::ranges::count(outcomes, file), 100);
  EXPECT_LT(job.executor->most_bytes, 3 * job.config.max_memory);
}

}  // namespace
}  // namespace sluice::testing
