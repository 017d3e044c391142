#include "judge.hpp"

#include <optional>

#include "content_coding.hpp"
#include "reply_headers.hpp"
#include "stated_errors.hpp"
#include "web_page.hpp"

namespace sluice {
namespace {

constexpr std::size_t kMostErrorBytes = std::size_t{256} * 1024;

AttemptOutcome outcome_without_reply(const Exchange& ended) {
  using enum AttemptOutcome;
  if (ended.was_stale) {
    return kStaleConnection;
  }
  if (ended.failure_is_final) {
    return ended.failure->kind == FailureKind::kReply ? kBadRow : kFinal;
  }
  return !ended.connected ? kUnreachable : ended.failure->kind == FailureKind::kTimeout ? kTimeout : kUnavailable;
}

// Successes are inflated on their task's thread, so only one that is as short as an error is looked into here.
std::optional<unsigned> status_within(const Reply& success, const ErrorTable& table) {
  constexpr std::size_t kLongestPackedError = 1024;
  if (success.body.size() > kLongestPackedError || !success.headers.find("content-encoding")) {
    return status_meant_by(success, table);
  }
  Reply plain = success;
  try {
    decode_content(plain, kMostErrorBytes);
  } catch (const StreamError&) {
    return std::nullopt;
  }
  return status_meant_by(plain, table);
}

// An error becomes the reply that it stands for, which then gets any reply's treatment.
void read_error(Exchange& ended, const ErrorTable& table, const Circumstances& circumstances, Judgement& found) {
  Reply& reply = ended.reply;
  std::optional<unsigned> meant = reply.ok() ? status_within(reply, table) : std::nullopt;
  if (reply.ok() && !meant) {
    return;
  }
  found.redirect =
      redirect_of(reply, (circumstances.is_secure ? "https://" : "http://") + std::string(ended.authority));
  found.retry_after = retry_after(reply, circumstances.wall_time);
  try {
    decode_content(reply, kMostErrorBytes);
  } catch (const StreamError& error) {
    reply.body = error.what();
  }
  found.came_as = table.unwrap != nullptr ? table.unwrap(reply) : "";
  meant = reply.ok() ? meant : status_meant_by(reply, table);
  if (meant) {
    found.came_as = found.came_as.empty() ? std::to_string(reply.status) : found.came_as;
    reply.status = *meant;
  }
}

AttemptOutcome outcome_of(const Exchange& ended, const Judgement& found, const ErrorTable& table,
                          const Circumstances& circumstances) {
  using enum AttemptOutcome;
  const Reply& reply = ended.reply;
  const unsigned status = reply.status;
  if (!found.redirect.empty()) {
    return kRedirect;
  }
  // A gateway's word that it has no such model is not a row without a value, whatever nullOn says.
  if (status == 404 && found.came_as.starts_with("400")) {
    return kWrongAddress;
  }
  for (const StatusRule& rule : table.rules) {
    if (rule.status == status && circumstances.last_success <= circumstances.now - rule.after &&
        has_part(reply.body, rule.marker) && (!rule.is_for_reads || ended.request->only_reads())) {
      return rule.outcome;
    }
  }
  if (reply.ok()) {
    // Some frameworks call any bytes text/html, so the type alone says nothing.
    return is_web_page(reply.body) && reply.header("content-type").starts_with("text/html") ? kWrongAddress : kSuccess;
  }
  const bool is_in_vain = (status == 429 || status >= 500) && reply.header(table.retry_header) == "false";
  return is_in_vain ? kFinal : meaning_in_http(status);
}

}  // namespace

Judgement judge(Exchange& ended, const ErrorTable& table, const Circumstances& circumstances) {
  Judgement found;
  if (ended.failure) {
    found.outcome = outcome_without_reply(ended);
    found.may_be_billed = ended.connected && !ended.was_stale;
    return found;
  }
  read_error(ended, table, circumstances, found);
  found.status = ended.reply.status;
  found.outcome = outcome_of(ended, found, table, circumstances);
  found.may_be_billed = ended.reply.ok() || found.status == 504 || found.status == 524 ||
                        (found.status >= 500 && found.came_as.starts_with('2'));
  return found;
}

}  // namespace sluice
