#include "message.hpp"

#include <strings.h>

namespace sluice {

std::string_view Reply::header(std::string_view name) const {
  std::string_view rest = headers;
  for (auto end = rest.find('\n'); end != std::string_view::npos; end = rest.find('\n')) {
    if (end > name.size() && rest[name.size()] == ':' &&
        // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): both hold name.size() bytes
        strncasecmp(rest.data(), name.data(), name.size()) == 0) {
      return rest.substr(name.size() + 1, end - name.size() - 1);
    }
    rest.remove_prefix(end + 1);
  }
  return {};
}

}  // namespace sluice
