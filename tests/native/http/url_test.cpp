#include "url.hpp"

#include <gtest/gtest.h>

#include "public_address.hpp"

namespace sluice {
namespace {

std::string shown(const std::optional<Url>& url) { return url ? url->origin() + url->target : "none"; }

TEST(Url, HasOneSpelling) {
  EXPECT_EQ(shown(parse_url(" HTTPS://Cdn.Example.:443?a=b#top\n")), "https://cdn.example/?a=b");
  EXPECT_EQ(shown(parse_url("http://[0:0:0:0:0:0:0:1]:8080/a%20b")), "http://[::1]:8080/a%20b");
  EXPECT_EQ(shown(parse_url("http://h/é x\r\nHost: b")), "http://h/%C3%A9%20x%0D%0AHost:%20b");
  EXPECT_EQ(shown(parse_url("http://h/a@b:1//c")), "http://h/a@b:1//c");
}

TEST(Url, RefusesWhatParsersDisagreeOn) {
  for (const char* text : {"",
                           "cdn.example/a",
                           "//cdn.example",
                           "ftp://h/",
                           "file:///a",
                           "http://",
                           "http:///a",
                           "http://a@b/",
                           "http://a:1@b/",
                           "http://a\\@b/",
                           "http://a\\b/",
                           "http://%61/",
                           "http://a b/",
                           "http://a..b/",
                           "http://é/",
                           "http://h:0/",
                           "http://h:65536/",
                           "http://h:/",
                           "http://h:+80/",
                           "http://2130706433/",
                           "http://0x7f000001/",
                           "http://0x7f.1/",
                           "http://127.1/",
                           "http://0177.0.0.1/",
                           "http://127.0.0.01/",
                           "http://127.0.0.0x1/",
                           "http://1.2.3.4.5/",
                           "http://0/",
                           "http://[::1%25eth0]/",
                           "http://[h]/",
                           "http://::1/",
                           "http://[::1/"}) {
    EXPECT_EQ(shown(parse_url(text)), "none") << text;
  }
}

TEST(Url, ResolvesALink) {
  const Url base{true, "h", 443, "/a/b/c?q=1"};
  for (const auto& [link, whole] : std::initializer_list<std::pair<const char*, const char*>>{
           {"", "https://h/a/b/c?q=1"},
           {"?p=2", "https://h/a/b/c?p=2"},
           {"d?u=http://x/../y", "https://h/a/b/d?u=http://x/../y"},
           {"../d/./e", "https://h/a/d/e"},
           {"../../../..", "https://h/"},
           {"/d/", "https://h/d/"},
           {"//other:1/d", "https://other:1/d"},
           {"http://other", "http://other/"},
           {"\\\\other", "https://h/a/b/%5C%5Cother"},
           {"mailto:a", "none"}}) {
    EXPECT_EQ(shown(resolve_url(base, link)), whole) << link;
  }
}

TEST(Url, SetsOneMemberOfAQuery) {
  EXPECT_EQ(with_member("", "p", "1"), "p=1");
  EXPECT_EQ(with_member("xp=1&p=2&z", "p", "30"), "xp=1&p=30&z");
  EXPECT_EQ(with_member("page[after]=a", "page%5Bafter%5D", "b"), "page[after]=b");
}

TEST(PublicAddress, IsNoneWithASpecialUse) {
  for (const char* ip : {"0.0.0.0",
                         "10.255.255.255",
                         "100.64.0.0",
                         "100.127.255.255",
                         "127.0.0.1",
                         "127.9.9.9",
                         "168.63.129.16",
                         "169.254.169.254",
                         "172.16.0.0",
                         "172.31.255.255",
                         "192.0.0.192",
                         "192.168.1.1",
                         "198.19.0.1",
                         "224.0.0.1",
                         "255.255.255.255",
                         "::",
                         "::1",
                         "::ffff:127.0.0.1",
                         "::ffff:a00:1",
                         "::127.0.0.1",
                         "64:ff9b::a00:1",
                         "64:ff9b:1::1",
                         "2002:7f00:1::",
                         "2001::1",
                         "2001:db8::1",
                         "fc00::1",
                         "fd00:ec2::254",
                         "fe80::1",
                         "fe80::1%eth0",
                         "ff02::1",
                         "",
                         "name"}) {
    EXPECT_FALSE(is_public_address(ip)) << ip;
  }
  for (const char* ip : {"9.255.255.255", "11.0.0.0", "100.63.255.255", "100.128.0.0", "172.15.255.255", "172.32.0.0",
                         "223.255.255.255", "2600::1", "2001:200::1", "64:ff9b::b00:1"}) {
    EXPECT_TRUE(is_public_address(ip)) << ip;
  }
}

}  // namespace
}  // namespace sluice
