#include "sigv4.hpp"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/hex.hpp>
#include <charconv>
#include <ctime>
#include <map>
#include <memory>
#include <new>
#include <ranges>
#include <utility>
#include <vector>

#include "encodings.hpp"
#include "format.hpp"
#include "url.hpp"

namespace sluice {
namespace {

constexpr std::size_t kDigestBytes = 32;
constexpr std::size_t kDateLetters = 8;
// Proxies may change or drop these.
constexpr std::array<std::string_view, 10> kUnsigned{"baggage",    "connection",     "expect",     "keep-alive",
                                                     "te",         "traceparent",    "tracestate", "upgrade",
                                                     "user-agent", "x-amzn-trace-id"};

// Without this, OpenSSL would read a configuration file of the machine that built it.
const EVP_MD* algorithm() {
  OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG | OPENSSL_INIT_NO_ATEXIT, nullptr);
  return EVP_sha256();
}

unsigned char* bytes_of(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

std::string hmac(const std::string& key, std::string_view text) {
  std::string digest(kDigestBytes, '\0');
  if (HMAC(algorithm(), key.data(), static_cast<int>(key.size()), reinterpret_cast<const unsigned char*>(text.data()),
           text.size(), bytes_of(digest), nullptr) == nullptr) {
    throw std::bad_alloc();
  }
  return digest;
}

// Without the empty ones.
std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (const auto part : std::views::split(text, separator)) {
    if (!part.empty()) {
      parts.emplace_back(part.begin(), part.end());
    }
  }
  return parts;
}

// The path is encoded as it is sent, so what was encoded already is encoded twice.
std::string canonical_path(std::string_view path) {
  const std::vector<std::string_view> kept = with_dots_resolved(split(path, '/'));
  std::string out;
  for (const std::string_view segment : kept) {
    percent_encode(segment, out += '/');
  }
  return kept.empty() || path.ends_with('/') ? out + '/' : out;
}

// A server signs what it has decoded, whichever way that was spelled.
std::string encoded_anew(std::string_view text) {
  std::string out;
  for (std::size_t at = 0; at < text.size(); ++at) {
    char letter = text[at] == '+' ? ' ' : text[at];
    const std::string_view digits = text.substr(at + 1, 2);
    if (unsigned char byte = 0; letter == '%' && digits.size() == 2 &&
                                std::from_chars(digits.begin(), digits.end(), byte, 16).ptr == digits.end()) {
      letter = static_cast<char>(byte);
      at += 2;
    }
    percent_encode({&letter, 1}, out);
  }
  return out;
}

std::string canonical_query(std::string_view query) {
  std::vector<std::pair<std::string, std::string>> pairs;
  for (const std::string_view pair : split(query, '&')) {
    const std::string_view name = pair.substr(0, pair.find('='));
    pairs.emplace_back(encoded_anew(name), encoded_anew(pair.substr(std::min(name.size() + 1, pair.size()))));
  }
  std::ranges::sort(pairs);
  std::string out;
  for (const auto& [name, value] : pairs) {
    out.append(out.empty() ? "" : "&").append(name).append(1, '=').append(value);
  }
  return out;
}

std::map<std::string, std::string> canonical_headers(const Headers& headers) {
  std::map<std::string, std::string> values;
  headers.for_each([&](Header header) {
    std::string name(header.name);
    std::ranges::transform(name, name.begin(), lower_case);
    if (std::ranges::find(kUnsigned, name) != kUnsigned.end()) {
      return;
    }
    std::string spaced(header.value);
    std::ranges::replace(spaced, '\t', ' ');
    std::string value;
    for (const std::string_view word : split(spaced, ' ')) {
      value.append(value.empty() ? "" : " ").append(word);
    }
    if (const auto [entry, is_first] = values.try_emplace(name, value); !is_first) {
      entry->second += ',' + value;
    }
  });
  return values;
}

std::string timestamp(WallTime time) {
  const std::time_t seconds = std::chrono::system_clock::to_time_t(time);
  std::tm utc{};
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%Y%m%dT%H%M%SZ", gmtime_r(&seconds, &utc))};
}

}  // namespace

std::string sha256(std::span<const std::string_view> parts) {
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  const auto add = [&](std::string_view part) {
    return EVP_DigestUpdate(context.get(), part.data(), part.size()) == 1;
  };
  std::string digest(kDigestBytes, '\0');
  if (!context || EVP_DigestInit_ex(context.get(), algorithm(), nullptr) != 1 || !std::ranges::all_of(parts, add) ||
      EVP_DigestFinal_ex(context.get(), bytes_of(digest), nullptr) != 1) {
    throw std::bad_alloc();
  }
  return boost::algorithm::hex_lower(digest);
}

std::string aws_authorization(const Signable& request, const AwsKey& key, std::string_view scope) {
  std::string lines;
  std::string names;
  for (const auto& [name, value] : canonical_headers(request.headers)) {
    lines += formatted("{}:{}\n", name, value);
    names.append(names.empty() ? "" : ";").append(name);
  }
  const std::string_view path = request.target.substr(0, request.target.find('?'));
  const std::string_view query = request.target.substr(std::min(path.size() + 1, request.target.size()));
  // S3 alone signs a path as it is sent.
  const std::string canonical = formatted("{}\n{}\n{}\n{}\n{}\n{}", request.method,
                                          scope.ends_with("/s3") ? std::string(path) : canonical_path(path),
                                          canonical_query(query), lines, names, request.body_hash);

  const std::string_view time = request.headers.find("x-amz-date").value_or("");
  const std::string whole_scope = formatted("{}/{}/aws4_request", time.substr(0, kDateLetters), scope);
  std::string secret = "AWS4" + key.secret;
  for (const std::string_view part : split(whole_scope, '/')) {
    secret = hmac(secret, part);
  }
  const std::string signature = hmac(secret, formatted("AWS4-HMAC-SHA256\n{}\n{}\n{}", time, whole_scope,
                                                       sha256(std::array{std::string_view(canonical)})));
  return formatted("AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={}, Signature={}", key.id, whole_scope, names,
                   boost::algorithm::hex_lower(signature));
}

void sign(Exchange& exchange, std::string_view scope, WallTime now) {
  const Request& request = *exchange.request;
  exchange.signed_at = now;
  std::string target;
  exchange.append_target(target);
  AwsKey key;
  // S3 and OpenSearch Serverless demand the hash as a header too.
  std::string lines = formatted("X-Amz-Date: {}\r\nX-Amz-Content-Sha256: {}\r\n", timestamp(now), request.body_hash);
  exchange.append_headers(lines, &key);
  Signable signable{request.method, target, Headers::parse(lines), request.body_hash};
  signable.headers.add({"Host", exchange.authority});
  exchange.signed_headers = formatted("{}Authorization: {}\r\n", lines, aws_authorization(signable, key, scope));
}

}  // namespace sluice
