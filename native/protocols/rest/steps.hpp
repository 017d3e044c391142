#pragma once

// Each text that is kept for a row begins with the kind of step that it stands for.

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>

namespace sluice {

enum class Step : char { kRedirect = 'r', kPoll = 'j', kPage = 'p' };

inline std::string text_for(Step step) { return {static_cast<char>(step)}; }
inline bool is_step(const std::string& kept, Step step) { return kept.front() == static_cast<char>(step); }

inline std::size_t count_of(Step step, std::span<const std::string> kept) {
  return static_cast<std::size_t>(
      std::ranges::count(kept, static_cast<char>(step), [](auto& each) { return each[0]; }));
}

// Without those at the end.
inline std::span<const std::string> before_redirects(std::span<const std::string> kept) {
  while (!kept.empty() && is_step(kept.back(), Step::kRedirect)) {
    kept = kept.first(kept.size() - 1);
  }
  return kept;
}

}  // namespace sluice
