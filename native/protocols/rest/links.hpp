#pragma once

#include <string>
#include <string_view>

#include "allowed_hosts.hpp"
#include "codec.hpp"

namespace sluice {

// The scorer's URL is `{column}`, and nothing else.
inline bool has_url_column(const CodecContext& context) { return context.targets.front().starts_with('{'); }

// Makes requests for the URLs that rows and replies name, where those may be called.
class Links {
 public:
  explicit Links(const CodecContext& context) : allowed_(context.options.allow_hosts, has_url_column(context)) {}

  // Gives what is wrong with a row's URL, or else nothing. It completes a sentence about the URL.
  std::string_view aim_at(std::string_view text, RelativeTarget& target) const;

  // A GET for a link in the reply to `asked`, with the same headers. Throws StreamError if it cannot be followed, and
  // then calls it `what`.
  [[nodiscard]] Request get(std::string_view link, const Asked& asked, std::string_view what) const;

 private:
  std::string_view aim_at(const Url& url, RelativeTarget& target) const;

  AllowedHosts allowed_;
};

// The path and the query that were asked for.
std::string target_of(const Asked& asked);

// The same request, as a codec would write it.
Request copy_of(const Asked& asked);

}  // namespace sluice
