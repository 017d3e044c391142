#pragma once

#include <string>

#include "error_table.hpp"
#include "exchange.hpp"

namespace sluice {

// What the end of an exchange means. All that decides about retries, health and load goes by this alone.
struct Judgement {
  AttemptOutcome outcome = AttemptOutcome::kSuccess;
  // The one that the reply stands for, or 0 where there was none.
  unsigned status = 0;
  // The model may have done the work, though the request timed out, was cut off or failed within a success.
  bool may_be_billed = false;
  // The pause that the reply asks for.
  Duration retry_after{};
  // Where it redirects to within the same origin, or empty.
  std::string redirect;
  // Where an error has been replaced by the one that it stands for: its own status and name.
  std::string came_as;
};

struct Circumstances {
  bool is_secure = false;
  TimePoint now;
  WallTime wall_time;
  // The model's.
  TimePoint last_success = kLongAgo;
};

// It inflates an error, and gives it the status and the text that it stands for.
Judgement judge(Exchange& ended, const ErrorTable& table, const Circumstances& circumstances);

}  // namespace sluice
