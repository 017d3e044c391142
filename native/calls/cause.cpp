#include "cause.hpp"

#include "reply_headers.hpp"

namespace sluice {

Cause cause_of(const Exchange& failed, const Judgement& judgement) {
  if (failed.failure) {
    return {*failed.failure, {}, *failed.address, failed.connected};
  }
  const Reply& reply = failed.reply;
  const unsigned status = judgement.status;
  const std::string answer = judgement.came_as.empty() ? std::to_string(status) : judgement.came_as;
  Failure failure{FailureKind::kStatus, "answered " + answer, status};
  if (!answer.starts_with(std::to_string(status))) {
    failure.message += (answer.starts_with('2') ? " with the error " : ", which stands for ") + std::to_string(status);
  } else if (reply.ok() && judgement.outcome == AttemptOutcome::kWrongAddress) {
    failure = {FailureKind::kReply, failure.message + " with a web page. Check the URL and the credentials", status};
  }
  const std::string_view location = status / 100 == 3 ? reply.header("location") : "";
  const bool is_signature_refused = failed.signed_at && meaning_in_http(status) == AttemptOutcome::kUnauthorized;
  // A redirect's query may hold a signature.
  return {
      .failure = failure,
      .server_text = location.empty() ? reply.body : "moved to " + std::string(location.substr(0, location.find('?'))),
      .address = *failed.address,
      .clock_skew = is_signature_refused ? clock_skew(reply, *failed.signed_at) : std::nullopt};
}

}  // namespace sluice
