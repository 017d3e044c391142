#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "clock.hpp"
#include "headers.hpp"
#include "tokens.hpp"

namespace sluice {

// How far a host is trusted.
enum class Trust : std::uint8_t {
  // The scorer's own, for which its credentials were given.
  kOwn,
  // The user has named it, so it may have any address.
  kNamed,
  // It matches a pattern, so its address must be public.
  kPublic,
};

// Where a request goes, relative to whichever of the URLs is chosen for it later. By default, to that URL itself. The
// URL's own query stays, since it may hold a key. All parts are percent-encoded.
struct RelativeTarget {
  // The URL's path loses everything from the last occurrence of this on.
  std::string cut_from;
  std::string path_suffix;
  std::string query;
  // Each `{name}` in the URL, followed by what stands for it. Of the above, only with `query`.
  std::string values;
  // A path and a query that a row or a server has named, in place of all that and of the URL's own.
  std::string whole;
  // With that, a scheme, a host and a port that are none of the URLs'.
  std::string origin;
  Trust trust = Trust::kOwn;

  [[nodiscard]] bool is_the_url() const { return *this == RelativeTarget{}; }

  // Appends the path and the query that this gives for a URL's own.
  void append_to(std::string& out, std::string_view url_target) const;

  auto operator<=>(const RelativeTarget&) const = default;
};

// How a request uses the server's cache of prompts.
struct PromptCacheUse {
  enum class Step : std::uint8_t {
    kNone,
    // It has no mark, and its reply will show whether marks would save anything.
    kProbe,
    // It has marks, which the server has not been seen to take. Any refusal goes to the codec at once.
    kTrial,
    // A refused trial without its marks.
    kControl,
    kMarked,
  };

  // Servers keep a start for five minutes at least, from its last use.
  static constexpr Duration kLife = std::chrono::minutes(4);

  // Names the start that it shares with other requests, of which one goes first. 0 for none.
  std::uint64_t prefix = 0;
  Step step = Step::kNone;

  [[nodiscard]] bool has_marks() const { return step == Step::kTrial || step == Step::kMarked; }
};

// The part of an HTTP request that a protocol decides.
struct Request {
  std::string method;
  RelativeTarget target;
  // Without Host and Content-Length.
  Headers headers;
  // The body is `text` and then `borrowed`, which points into the batch's own columns.
  std::string text;
  std::span<const std::byte> borrowed;
  // A guess, which the engine corrects by the usage of earlier replies.
  Tokens cost;
  // The most that it can be billed. The output is infinite where no cap is sent.
  Tokens most_cost;
  PromptCacheUse prompt_cache;
  // Of the part of its target that lists a batch's rows.
  std::size_t listed_bytes = 0;

  // The engine fills these in where the options ask for them: what is sent in place of the body, and the SHA-256 of
  // what is sent.
  std::string compressed;
  std::string body_hash;

  // All but the method. Small buffers are kept for the next request.
  void clear();

  // Before compression.
  [[nodiscard]] std::size_t body_size() const { return text.size() + borrowed.size(); }
  // All that grows with its rows.
  [[nodiscard]] std::size_t batch_bytes() const { return body_size() + listed_bytes; }
  [[nodiscard]] bool only_reads() const { return method == "GET" || method == "HEAD"; }
  [[nodiscard]] std::size_t sent_size() const { return compressed.empty() ? body_size() : compressed.size(); }

  [[nodiscard]] std::array<std::string_view, 2> sent_parts() const {
    if (!compressed.empty()) {
      return {compressed, {}};
    }
    return {text, {reinterpret_cast<const char*>(borrowed.data()), borrowed.size()}};
  }
};

struct Reply {
  unsigned status = 0;
  Headers headers;
  std::string body;
  // It stated no length, so nothing shows whether it came whole.
  bool ended_by_close = false;

  // Small buffers are kept for the next reply.
  void clear();
  void free_if_large();

  [[nodiscard]] bool ok() const { return status >= 200 && status < 300; }

  // Empty if absent.
  [[nodiscard]] std::string_view header(std::string_view name) const { return headers.find(name).value_or(""); }
};

}  // namespace sluice
