#pragma once

#include <cstdint>

namespace sluice {

// What one scorer has spent here, and how far the driver lets it go. All figures are running totals, so a message that
// is lost or repeated changes no sum.
class Budget {
 public:
  struct Totals {
    std::int64_t requests = 0;
    double tokens = 0;
  };

  [[nodiscard]] bool admits() const { return spent_.requests < ceiling_.requests && spent_.tokens < ceiling_.tokens; }

  // Negative to give some back.
  void spend(Totals amount) { spent_ = {spent_.requests + amount.requests, spent_.tokens + amount.tokens}; }

  // Gives up what is left, so that the driver can lend it to anyone.
  Totals report() {
    ceiling_ = {};
    return spent_;
  }

  void grant(Totals ceiling) { ceiling_ = ceiling; }

 private:
  Totals spent_;
  Totals ceiling_;
};

}  // namespace sluice
