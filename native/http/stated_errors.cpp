#include "stated_errors.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "encodings.hpp"
#include "json_document.hpp"
#include "number_text.hpp"

namespace sluice {
namespace {

// The I/O thread parses it. A chat model's error may follow part of its answer.
constexpr std::size_t kLongestErrorBody = std::size_t{64} * 1024;
constexpr unsigned kRateLimited = 429;

unsigned status_named(std::span<const NamedStatus> names, std::string_view name) {
  const auto named = std::ranges::find(names, name, &NamedStatus::name);
  return named != names.end() ? named->status : 0;
}

// These give 0 for an error that will not pass.
unsigned status_of_code(const json::Value& code, const ErrorTable& table) {
  if (const std::optional<unsigned> status = parse_as<unsigned>(code.text())) {
    return *status >= 400 && *status < 600 && (*status == 500 || !is_refusal(meaning_in_http(*status))) ? *status : 0;
  }
  return status_named(table.codes, letters_of(code.text()));
}

unsigned status_of_error(const json::Value& error, const ErrorTable& table) {
  unsigned status = status_of_code(error, table);
  for (auto item = error.begin(); status == 0 && error.is_array() && item != error.end(); ++item) {
    status = status_of_error(*item, table);
  }
  for (const std::string_view key : table.code_keys) {
    if (const json::Value* inner = status == 0 ? error.find(key) : nullptr) {
      status = status_of_error(*inner, table);
    }
  }
  return status;
}

struct Reported {
  std::string_view key;
  unsigned status = 0;
};

Reported reported_in(const json::Value& root, const ErrorTable& table) {
  const json::Value& results = root[table.results_key];
  const json::Value& first = results.is_array() && results.size() > 0 ? *results.begin() : results;
  const std::array all{Reported{"error", status_of_error(root["error"], table)},
                       Reported{"errors", status_of_error(root["errors"], table)},
                       Reported{"error", status_of_error(first["error"], table)},
                       Reported{"status", status_named(table.states, root["status"].text())}};
  const auto* const found = std::ranges::find_if(all, [](const Reported& each) { return each.status != 0; });
  return found != all.end() ? *found : Reported{};
}

// Spares nearly every good reply a second parse.
bool may_report_error(std::string_view body, const ErrorTable& table) {
  if (!body.starts_with('{') || body.size() > kLongestErrorBody) {
    return false;
  }
  // A search stops at each first letter, and quotes are everywhere.
  const auto is_stated = [&](const NamedStatus& each) { return has_part(body, each.name); };
  return (has_part(body, "rror") && has_part(body, "\"error")) ||
         (has_part(body, "us\"") && has_part(body, "\"status\"") && std::ranges::any_of(table.states, is_stated));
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

bool says_to_wait(const Reply& reply, const ErrorTable& table) {
  const unsigned status = reply.status;
  if (status != 400 && status != 402 && status != 403 && status != 409 && status != 423) {
    return false;
  }
  const std::string_view body = std::string_view(reply.body).substr(0, kLongestErrorBody);
  const json::Document document(body);
  // A 400 may quote the row, and some gateways add their quota's headers to any reply.
  return reported_in(document.root(), table).status == kRateLimited ||
         status_of_error(document.root(), table) == kRateLimited ||
         (status != 400 && !reply.header("retry-after").empty() && reply.header("retry-after") != "0") ||
         (status == 403 && (reply.header("x-ratelimit-remaining") == "0" || names_rate_limit(body)));
}

}  // namespace

std::optional<unsigned> status_meant_by(const Reply& reply, const ErrorTable& table) {
  if (!reply.ok()) {
    return says_to_wait(reply, table) ? std::optional(kRateLimited) : std::nullopt;
  }
  // A gateway keeps the connection alive with blank lines.
  const std::string_view body = without_leading_blanks(reply.body);
  if (!may_report_error(body, table)) {
    return std::nullopt;
  }
  const json::Document document(body);
  const Reported reported = reported_in(document.root(), table);
  return reported.status == 0 || (table.is_data && table.is_data(reported.key, body)) ? std::nullopt
                                                                                      : std::optional(reported.status);
}

}  // namespace sluice
