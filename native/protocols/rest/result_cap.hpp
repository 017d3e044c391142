#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "adaptations.hpp"

namespace sluice {

// Many services read only a lookup's first ids, or return only its first results, and do not say so. This finds that
// out from the halves of a request, and then keeps requests within the cap.
class ResultCap {
 public:
  struct Lookup {
    // Each id that was asked for, and whether it has a result.
    std::map<std::string, bool> ids;
    std::size_t results = 0;
    // How many ids were asked for up to the last one with a result.
    std::size_t reach = 0;
  };

  // `learned` must outlive it.
  explicit ResultCap(LookupNotes& learned) : learned_(learned) {}

  [[nodiscard]] std::size_t most_ids() const;

  // For each reply. True if it may have been cut short, so that its ids have to be asked for in halves.
  bool doubts(const Lookup& lookup);

 private:
  bool may_be_cut(const Lookup& lookup);
  void settle_doubts(const Lookup& lookup, bool is_whole);

  LookupNotes& learned_;
  // The ids that each doubted reply has left out, as far as no half has settled them.
  std::vector<std::set<std::string>> open_;
};

}  // namespace sluice
