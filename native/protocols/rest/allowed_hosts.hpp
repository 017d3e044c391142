#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "message.hpp"
#include "url.hpp"

namespace sluice {

// The option allowHosts. An entry is `*`, or else `[SCHEME://][*.]HOST[:PORT]`.
class AllowedHosts {
 public:
  // With a column of URLs, the scorer's own host is the one entry without a `*`, if there is just one. Unless that
  // says otherwise, it is HTTPS. Throws StreamError for an entry of another form.
  AllowedHosts(std::span<const std::string> entries, bool has_url_column);

  // Nothing if no request may go there.
  [[nodiscard]] std::optional<Trust> trust_in(const Url& url) const;

 private:
  struct Entry {
    Url url;
    bool has_scheme = false;
    bool has_port = false;

    [[nodiscard]] bool admits(const Url& other) const {
      return (!has_scheme || other.is_secure == url.is_secure) && (!has_port || other.port == url.port);
    }
  };

  // By host.
  std::multimap<std::string, Entry> named_;
  std::vector<Entry> parents_;
  bool admits_any_ = false;
  std::string own_origin_;
};

}  // namespace sluice
