#include "message.hpp"

#include <algorithm>

namespace sluice {

void RelativeTarget::append_to(std::string& out, std::string_view url_target) const {
  // What is filled in goes to `out` at once, and so is never searched.
  for (std::size_t open = 0; !values.empty() && (open = url_target.find('{')) != std::string_view::npos;) {
    const std::string_view name = url_target.substr(open + 1, url_target.find('}', open) - open - 1);
    const auto found = std::ranges::find(values, name, [](const auto& entry) { return std::string_view(entry.first); });
    out.append(url_target.substr(0, open)).append(found != values.end() ? found->second : "");
    url_target.remove_prefix(std::min(open + name.size() + 2, url_target.size()));
  }
  const std::string_view path = url_target.substr(0, url_target.find('?'));
  const std::string_view own_query = url_target.substr(path.size());
  std::string_view kept = path.substr(0, path.rfind(cut_from));
  kept.remove_suffix(kept.ends_with('/') && path_suffix.starts_with('/') ? 1 : 0);
  out.append(kept).append(path_suffix).append(own_query);
  if (!query.empty()) {
    out.append(1, own_query.empty() ? '?' : '&').append(query);
  }
}

}  // namespace sluice
