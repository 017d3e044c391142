#include "result_cap.hpp"

#include <algorithm>
#include <cstdint>

namespace sluice {
namespace {

// Ids with regular gaps give the same reply again and again, so checks that find nothing are rationed. A cap that is
// met more often than this soon cuts a reply short too.
constexpr std::size_t kFirstChecks = 3;
constexpr std::size_t kRepliesForACheck = 32;
// Halves that fail leave their doubt open for good.
constexpr std::size_t kMostOpen = 64;

}  // namespace

std::size_t ResultCap::most_ids() const { return learned_.has_cap ? learned_.most_results.load() : SIZE_MAX; }

bool ResultCap::doubts(const Lookup& lookup) {
  if (lookup.results > learned_.most_results) {
    learned_.most_results = lookup.results;
    learned_.needless_checks = learned_.replies = 0;
  }
  ++learned_.replies;
  learned_.reach = std::max(learned_.reach.load(), lookup.reach);
  const bool is_doubted = lookup.results < lookup.ids.size() && may_be_cut(lookup);
  settle_doubts(lookup, !is_doubted);
  if (is_doubted && open_.size() < kMostOpen) {
    std::set<std::string>& left_out = open_.emplace_back();
    for (const auto& [id, is_found] : lookup.ids) {
      if (!is_found) {
        left_out.insert(id);
      }
    }
  }
  return is_doubted;
}

bool ResultCap::may_be_cut(const Lookup& lookup) {
  if (learned_.has_cap) {
    return lookup.ids.size() > most_ids();
  }
  const bool is_beyond_proof = lookup.results >= learned_.most_results || lookup.ids.size() > learned_.reach;
  return lookup.results > 0 && is_beyond_proof &&
         learned_.needless_checks < kFirstChecks + (learned_.replies / kRepliesForACheck);
}

void ResultCap::settle_doubts(const Lookup& lookup, bool is_whole) {
  for (std::set<std::string>& left_out : open_) {
    std::erase_if(left_out, [&](const std::string& id) {
      const auto again = lookup.ids.find(id);
      const bool is_found = again != lookup.ids.end() && again->second;
      if (is_found) {
        learned_.has_cap = true;
      }
      return is_found || (again != lookup.ids.end() && is_whole);
    });
  }
  learned_.needless_checks += std::erase_if(open_, [](const auto& left_out) { return left_out.empty(); });
}

}  // namespace sluice
