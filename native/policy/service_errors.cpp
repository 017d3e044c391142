#include "service_errors.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "encodings.hpp"
#include "json_document.hpp"
#include "number_text.hpp"
#include "outcome.hpp"

namespace sluice {
namespace {

// The I/O thread parses it. A chat model's error may follow part of its answer.
constexpr std::size_t kLongestErrorBody = std::size_t{64} * 1024;
constexpr unsigned kRateLimited = 429;

struct NamedStatus {
  std::string_view name;
  unsigned status;
};

// Without their separators and in lower case, since services spell one name in many ways. GraphQL servers call any
// exception INTERNAL_SERVER_ERROR, so that says nothing.
constexpr auto kErrorNames = std::to_array<NamedStatus>({
    {"throttled", 429},
    {"ratelimited", 429},
    {"ratelimiterror", 429},
    {"ratelimitexceeded", 429},
    {"userratelimitexceeded", 429},
    {"requestlimitexceeded", 429},
    {"resourceexhausted", 429},
    {"toomanyrequests", 429},
    {"maxlag", 429},
    {"overloadederror", 529},
    {"apierror", 500},
    {"servererror", 500},
    {"unavailable", 503},
    {"serviceunavailable", 503},
    {"deadlineexceeded", 504},
    {"gatewaytimeout", 504},
    {"timeouterror", 504},
});

// Google's map services put these into "status", beside an empty list of results.
constexpr auto kStatusNames = std::to_array<NamedStatus>({
    {"OVER_QUERY_LIMIT", 429},
    {"OVER_DAILY_LIMIT", 402},
    {"REQUEST_DENIED", 403},
    {"INVALID_REQUEST", 400},
    {"UNKNOWN_ERROR", 500},
});

bool has_part(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

std::string letters_of(std::string_view text) {
  std::string letters(text);
  std::ranges::transform(letters, letters.begin(), lower_case);
  std::erase_if(letters, [](char c) { return c < 'a' || c > 'z'; });
  return letters;
}

// These give 0 for an error that will not pass.
unsigned status_of_code(const json::Value& code) {
  if (const std::optional<unsigned> status = parse_as<unsigned>(code.text())) {
    return *status >= 400 && *status < 600 && (*status == 500 || !is_refusal(meaning_in_http(*status))) ? *status : 0;
  }
  const auto* const named = std::ranges::find(kErrorNames, letters_of(code.text()), &NamedStatus::name);
  return named != kErrorNames.end() ? named->status : 0;
}

unsigned status_of_error(const json::Value& error) {
  unsigned status = status_of_code(error);
  for (auto item = error.begin(); status == 0 && error.is_array() && item != error.end(); ++item) {
    status = status_of_error(*item);
  }
  for (const std::string_view key : {"code", "errorCode", "status", "type", "reason", "extensions", "errors"}) {
    if (const json::Value* inner = status == 0 ? error.find(key) : nullptr) {
      status = status_of_error(*inner);
    }
  }
  return status;
}

struct Reported {
  std::string_view key;
  unsigned status = 0;
};

Reported reported_in(const json::Value& root) {
  const json::Value& choices = root["choices"];
  const json::Value& choice = choices.is_array() && choices.size() > 0 ? *choices.begin() : choices;
  const auto* const named = std::ranges::find(kStatusNames, root["status"].text(), &NamedStatus::name);
  const std::array all{Reported{"error", status_of_error(root["error"])},
                       Reported{"errors", status_of_error(root["errors"])},
                       Reported{"error", status_of_error(choice["error"])},
                       Reported{"status", named != kStatusNames.end() ? named->status : 0}};
  const auto* const found = std::ranges::find_if(all, [](const Reported& each) { return each.status != 0; });
  return found != all.end() ? *found : Reported{};
}

// Spares nearly every good reply a second parse.
bool may_report_error(std::string_view body) {
  const auto is_named = [&](const NamedStatus& each) { return has_part(body, each.name); };
  return body.starts_with('{') && body.size() <= kLongestErrorBody &&
         (has_part(body, "\"error") || (has_part(body, "\"status\"") && std::ranges::any_of(kStatusNames, is_named)));
}

bool names_rate_limit(std::string_view text) {
  constexpr std::string_view kFirstWord = "rate";
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (is_word(text.substr(at, kFirstWord.size()), kFirstWord) &&
        (at == 0 || letters_of(text.substr(at - 1, 1)).empty()) &&
        letters_of(text.substr(at, std::string_view("rate limit").size())).starts_with("ratelimit")) {
      return true;
    }
  }
  return false;
}

bool says_to_wait(const Reply& reply) {
  const unsigned status = reply.status;
  if (status != 400 && status != 402 && status != 403 && status != 409 && status != 423) {
    return false;
  }
  const std::string_view body = std::string_view(reply.body).substr(0, kLongestErrorBody);
  const json::Document document(body);
  // A 400 may quote the row, and some gateways add their quota's headers to any reply.
  return reported_in(document.root()).status == kRateLimited || status_of_error(document.root()) == kRateLimited ||
         (status != 400 && !reply.header("retry-after").empty() && reply.header("retry-after") != "0") ||
         (status == 403 && (reply.header("x-ratelimit-remaining") == "0" || names_rate_limit(body)));
}

}  // namespace

std::optional<unsigned> status_meant_by(const Reply& reply, const DataTest& is_data) {
  if (!reply.ok()) {
    return says_to_wait(reply) ? std::optional(kRateLimited) : std::nullopt;
  }
  // A gateway keeps the connection alive with blank lines.
  const std::string_view body = without_leading_blanks(reply.body);
  if (!may_report_error(body)) {
    return std::nullopt;
  }
  const json::Document document(body);
  const Reported reported = reported_in(document.root());
  return reported.status == 0 || (is_data && is_data(reported.key, body)) ? std::nullopt
                                                                          : std::optional(reported.status);
}

}  // namespace sluice
