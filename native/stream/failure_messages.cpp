#include "failure_messages.hpp"

#include <algorithm>
#include <boost/algorithm/hex.hpp>
#include <cmath>
#include <utility>

#include "attempt_end.hpp"
#include "encodings.hpp"
#include "format.hpp"

namespace sluice {
namespace {

// Both ends are kept: some servers put the cause after a copy of the input.
constexpr std::size_t kQuotedStart = 300;
constexpr std::size_t kQuotedEnd = 500;
// Shorter values of a query are taken for settings rather than keys.
constexpr std::size_t kShortestSecret = 8;

void hide(std::string& text, std::string_view secret) {
  if (secret.size() < kShortestSecret) {
    return;
  }
  std::string cleared;
  std::size_t from = 0;
  for (std::size_t at = text.find(secret); at != std::string::npos; at = text.find(secret, from)) {
    cleared.append(text, from, at - from).append("***");
    from = at + secret.size();
  }
  text = cleared.append(text, from);
}

void hide_query(std::string& text, std::string_view target) {
  for (std::size_t at = target.find('?'); at != std::string_view::npos;) {
    const std::size_t end = target.find('&', at + 1);
    const std::string_view pair = target.substr(at + 1, end - at - 1);
    hide(text, pair.substr(pair.find('=') + 1));
    at = end;
  }
}

// The makers' clients take such a URL, and add the route themselves.
bool is_base_url(std::string_view target) {
  const std::string_view path = target.substr(0, target.find('?'));
  return path.ends_with("/v1") || path.ends_with("/v1/");
}

std::string_view advice_on(unsigned status) {
  switch (status) {
    case 401:
    case 403:
      return " Check the credentials.";
    case 402:
      return " Check the account's balance.";
    case 404:
      return " Check the URL's path and the model's name.";
    case 405:
    case 501:
      return " Check the URL's path. If the server takes plain JSON, set protocol=json.";
    case 407:
      return " Check proxyUser and proxyPassword.";
    default:
      return status / 100 == 3 ? " Only a 307 or 308 within the same origin is followed: use the new URL." : "";
  }
}

}  // namespace

Failure FailureMessages::of_failed(const Call& call) const {
  const Failure& last = call.cause->failure;
  std::string message = what_happened(*call.cause);
  if (call.state().expired != DeadlineKind::kNone) {
    const bool is_startup = call.state().expired == DeadlineKind::kStartupTimeout;
    const unsigned attempts = std::max(call.state().attempts, call.cause->failures_of_others);
    message +=
        formatted(" Gave up after {} attempt{}, at {} ({:g} s).", attempts, attempts == 1 ? "" : "s",
                  is_startup ? "startupTimeout" : "retryDeadline",
                  static_cast<double>(is_startup ? config_.startup_timeout_ms : config_.retry_deadline_ms) / 1000);
  }
  if (const Duration wait = call.attempt.judgement.retry_after; wait > call.spec.timeouts().retry_deadline) {
    message += formatted(
        " It asks for a wait of {:g} s, which is longer than retryDeadline ({:g} s). Run the job later, or raise that.",
        to_seconds(wait), to_seconds(call.spec.timeouts().retry_deadline));
  }
  if (last.kind == FailureKind::kTimeout) {
    message += call.cause->had_connected ? " If the model is just slow, raise requestTimeout or lower batchSize."
                                         : " Check the address, and the firewalls between it and the executors.";
  }
  if (const std::string problem = credentials_ != nullptr ? credentials_->problem() : ""; !problem.empty()) {
    message += " The credentials could not be renewed. " + problem;
  }
  return {last.kind, message + advice(*call.cause) + quote(call.cause->server_text), last.status};
}

std::string FailureMessages::advice(const Cause& cause) const {
  if (cause.clock_skew) {
    const double minutes = to_seconds(*cause.clock_skew) / 60;
    return formatted(
        " This executor's clock is {:.0f} minutes {} the server's, which makes each signature invalid. "
        "Set the clock right.",
        std::abs(minutes), minutes > 0 ? "behind" : "ahead of");
  }
  const std::string& scope = config_.service->urls[cause.address.url]->aws_scope;
  if (!scope.empty() && (cause.failure.status == 401 || cause.failure.status == 403)) {
    return formatted(" Check the AWS keys and their permissions, and that awsRegion/awsService is {}.", scope);
  }
  if (cause.failure.status == 404 && is_base_url(config_.service->urls[cause.address.url]->target)) {
    return " The URL ends with /v1. Add the route to it, such as /chat/completions or /embeddings.";
  }
  return std::string(advice_on(cause.failure.status));
}

std::string FailureMessages::advice_on_format() const {
  std::string text = "the protocol, and the features' order and types.";
  if (config_.service->urls.front()->aws_scope.ends_with(host_.signing_scope_end) && !host_.advice.empty()) {
    text += formatted(" {}, which must read the protocol {}.", host_.advice, config_.protocol->name);
  }
  return config_.gzip_requests ? text + " Many servers cannot read gzip: try without requestCompression." : text;
}

Failure FailureMessages::of_blamed(const Call& call) const {
  const Failure& last = call.cause->failure;
  std::string message = what_happened(*call.cause);
  if (const CallState& state = call.state(); state.is_spent) {
    if (state.status == 0 || state.status >= 500 || is_status_inferred(call.attempt.judgement)) {
      return {FailureKind::kUnknown,
              message +
                  " It may have acted on the request, which is not repeatable. Ask it before you send the row again." +
                  quote(call.cause->server_text),
              last.status};
    }
  } else if (state.verdict == Verdict::kExhausted) {
    message += formatted(" The row has been sent maxAttempts times ({}).", config_.max_attempts);
  } else if (last.kind == FailureKind::kTimeout) {
    message += " If the row is just slow, raise requestTimeout.";
  } else if (call.request.target.trust != Trust::kOwn && credentials_ != nullptr &&
             (last.status == 401 || last.status == 403)) {
    message +=
        " It got no credentials, since it is not the scorer's own host. Over plain HTTP, that host's entry in "
        "allowHosts must start with http://.";
  } else if (last.status == 429 && call.spec.cost.total() > 0) {
    message += " If the row needs more tokens than the service's whole quota, shorten it or lower maxTokens.";
  } else if (call.spec.has_job) {
    message += " That is for the row's job, which it had accepted. Check poll.";
  } else if (last.status == 404 && config_.protocol->single_row) {
    message += " If that means that there is no value, set nullOn=404.";
  }
  return {last.kind == FailureKind::kStatus ? FailureKind::kRejected : last.kind,
          message + quote(call.cause->server_text), last.status,
          call.state().verdict != Verdict::kBlamed && call.state().failure_class != FailureClass::kRefusal &&
              !call.spec.has_job};
}

Failure FailureMessages::all_rejected(const Call& call) const {
  return {FailureKind::kStatus,
          formatted("{} It has scored nothing, and rejected every row that was sent alone. Check {}{}",
                    what_happened(*call.cause), advice_on_format(), quote(call.cause->server_text)),
          call.cause->failure.status};
}

Failure FailureMessages::of_error(const StreamError& error, const Call* reply) const {
  const std::string url = reply != nullptr && reply->has_own_host()
                              ? name_of_host(reply->request.target.origin)
                              : config_.service->urls[reply != nullptr ? reply->attempt.url : 0]->display;
  const unsigned status = reply != nullptr ? reply->attempt.exchange.reply.status : 0;
  const std::string subject = status != 0 ? formatted("{} answered {}, but", url, status) : "for " + url + ",";
  // Each of many rows' errors would hold the others' results.
  const bool quotes_reply =
      error.server_text().empty() && status != 0 && (reply->spec.rows == 1 || !config_.keep_failed_rows);
  return {error.kind(),
          formatted("{} {}{}", subject, error.what(),
                    quote(quotes_reply ? excerpt(reply->attempt.exchange.reply.body) : error.server_text())),
          status};
}

// It is part of a row's value or of a server's text.
std::string FailureMessages::name_of_host(const std::string& origin) const {
  return config_.server_messages ? origin : "the row's host";
}

std::string FailureMessages::what_happened(const Cause& cause) const {
  if (!cause.origin.empty()) {
    return formatted("{} {}.", name_of_host(cause.origin), cause.failure.message);
  }
  const wire::UrlT& url = *config_.service->urls[cause.address.url];
  if (!url.proxy_host.empty()) {
    return formatted("{}, through the proxy {}:{}, {}.", url.display, url.proxy_host, url.proxy_port,
                     cause.failure.message);
  }
  const bool names_address = cause.address.ip.empty() || cause.address.ip == url.host;
  return formatted("{}{} {}.", url.display, names_address ? "" : " at " + cause.address.ip, cause.failure.message);
}

std::string FailureMessages::quote(std::string text) const {
  if (!config_.server_messages) {
    return {};
  }
  text = without_secrets(std::move(text));
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c == 0x7F; }, ' ');
  text.erase(std::ranges::unique(text, [](char a, char b) { return a == ' ' && b == ' '; }).begin(), text.end());
  text.erase(0, text.find_first_not_of(' '));
  text.erase(text.find_last_not_of(' ') + 1);
  return text.empty() ? text : " The server said: " + shortened(std::move(text));
}

std::string FailureMessages::without_secrets(std::string text) const {
  if (credentials_ != nullptr) {
    credentials_->hide_secrets(text);
  }
  for (const auto& url : config_.service->urls) {
    hide_query(text, url->target);
  }
  return text;
}

std::string FailureMessages::shortened(std::string text) const {
  if (text.size() > kQuotedStart + kQuotedEnd) {
    text.replace(kQuotedStart, text.size() - kQuotedStart - kQuotedEnd, " [...] ");
  }
  if (credentials_ != nullptr) {
    credentials_->hide_fragments(text);
  }
  return text;
}

std::string FailureMessages::excerpt(std::string_view body) const {
  const auto is_control = [](unsigned char c) { return (c < ' ' && c != '\t' && c != '\n' && c != '\r') || c == 0x7F; };
  if (std::ranges::none_of(body, is_control) && is_utf8(body)) {
    return shortened(without_secrets(std::string(body)));
  }
  // Binary tensors follow a header in JSON.
  const std::string_view head(body.begin(),
                              std::ranges::find_if(body, [&](unsigned char c) { return is_control(c) || c > '~'; }));
  if (const std::size_t end = head.rfind("]}"); head.starts_with("{\"") && end != std::string_view::npos) {
    return formatted("{} and {} bytes that are not text",
                     shortened(without_secrets(std::string(head.substr(0, end + 2)))), body.size() - end - 2);
  }
  constexpr std::size_t kShownBytes = 7;
  return formatted("{} bytes that are not text, beginning {}", body.size(),
                   boost::algorithm::hex_lower(std::string(body.substr(0, kShownBytes))));
}

}  // namespace sluice
