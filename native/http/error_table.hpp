#pragma once

// All that the judge knows of a service. It is data, because the I/O thread applies it and may not call a codec.

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "clock.hpp"
#include "message.hpp"
#include "outcome.hpp"
#include "quota_headers.hpp"

namespace sluice {

// What a status means, where that is not what it means in HTTP.
struct StatusRule {
  unsigned status = 0;
  AttemptOutcome outcome = AttemptOutcome::kFinal;
  // The rule holds only for a body that contains this, and only once nothing has passed for this long.
  std::string marker;
  Duration after{};
  // It holds only for a GET or a HEAD.
  bool is_for_reads = false;
};

// The first that matches holds.
using StatusRules = std::vector<StatusRule>;

// Whether a JSON reply holds what the user asked for, though it has an error under `key`. Any thread may call it, also
// after the stream has ended. An empty one stands for "never".
using DataTest = std::function<bool(std::string_view key, std::string_view body)>;

struct NamedStatus {
  std::string_view name;
  unsigned status = 0;
};

// For a host that hands each request to a program of the user's own.
struct FormatAdvice {
  std::string_view signing_scope_end;
  std::string_view advice;
};

struct ErrorTable {
  // A protocol's own.
  void put_first(const StatusRules& own, DataTest test) {
    rules.insert(rules.begin(), own.begin(), own.end());
    is_data = std::move(test);
  }

  StatusRules rules;
  DataTest is_data;

  // The codes of errors in JSON, as letters in lower case, and the members of an error that may hold its code.
  std::span<const NamedStatus> codes;
  std::span<const std::string_view> code_keys;
  // The values of a reply's own member "status" that are errors.
  std::span<const NamedStatus> states;
  // A list whose first result may hold the error.
  std::string_view results_key;
  // With the value "false", it says that another attempt would be in vain.
  std::string_view retry_header;
  // Turns a gateway's refusal into the reply that it stands for, and gives its own status and name, or nothing.
  std::string (*unwrap)(Reply& refusal) = nullptr;

  // Beside those of the standard.
  std::span<const QuotaNames> quotas;
  FormatAdvice format_advice;
};

}  // namespace sluice
