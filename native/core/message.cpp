#include "message.hpp"

namespace sluice {

void RelativeTarget::append_to(std::string& out, std::string_view url_target) const {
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
