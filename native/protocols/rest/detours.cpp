#include "detours.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "encodings.hpp"
#include "format.hpp"
#include "json_reply.hpp"
#include "reply_headers.hpp"
#include "steps.hpp"

namespace sluice {
namespace {

constexpr std::size_t kMostRedirects = 10;

// Each wait is half as long again as the last, so that a result is seen soon and for few requests.
Duration wait_after(std::size_t polls, const Reply& reply) {
  constexpr double kFirstSeconds = 0.25;
  constexpr double kLongestSeconds = 15;
  const Duration stated = retry_after(reply, std::chrono::system_clock::now());
  return stated > Duration{}
             ? stated
             : from_seconds(std::min(kFirstSeconds * std::pow(1.5, static_cast<double>(polls)), kLongestSeconds));
}

// The words in which most services say so.
bool says_job_runs(const Reply& reply) {
  const json::Document body(reply.body);
  return std::ranges::any_of(std::array{"status", "state"}, [&](std::string_view name) {
    constexpr auto kWords = std::to_array<std::string_view>(
        {"queued", "pending", "notstarted", "starting", "running", "processing", "inprogress"});
    return std::ranges::count(kWords, letters_of(body.root()[name].text())) != 0;
  });
}

}  // namespace

void Detours::add_rules(StatusRules& rules) {
  for (const unsigned status : {301, 302, 303, 307, 308}) {
    rules.push_back({.status = status, .outcome = AttemptOutcome::kSuccess, .is_for_reads = status != 303});
  }
}

bool Detours::lead_on(const Reply& reply, bool is_pending, RowSink& sink) const {
  const bool is_accepted = reply.status == 202;
  const bool is_redirect = reply.status / 100 == 3;
  const std::span<const std::string> steps = before_redirects(sink.kept());
  const bool is_poll = !steps.empty() && is_step(steps.back(), Step::kPoll);
  // A finished job's result may have such a status too, and then retryWhen overrules this.
  is_pending = is_pending || (is_poll && options_.retry_when.empty() && says_job_runs(reply));
  if ((!is_accepted && !is_redirect && !is_pending && options_.poll.empty()) ||
      std::ranges::count(options_.null_on, reply.status) != 0) {
    return false;
  }
  if (is_redirect) {
    redirect(reply, sink);
    return true;
  }
  const bool must_name_job = steps.empty() && !options_.poll.empty();
  const std::string job = is_accepted || must_name_job ? job_in(reply) : "";
  if (job.empty() && must_name_job && (is_accepted || is_pending)) {
    throw StreamError(FailureKind::kReply,
                      formatted("its work is not done, and it has no URL at '{}'. Check poll.", options_.poll));
  }
  if (job.empty() && is_pending && reply.status == 201 && !is_poll) {
    throw StreamError(
        FailureKind::kReply,
        "it has created a job, and to ask again would create another. Set poll to where the reply has the job's URL.");
  }
  // A 303 may lead to the job's own URL.
  const bool was_led_here = steps.size() < sink.kept().size() && sink.asked().request->only_reads();
  if (job.empty() && !(is_poll && is_pending) && !((is_poll || was_led_here) && is_accepted)) {
    return false;
  }
  sink.follow_up({links_.get(job, sink.asked(), "its job's URL"), wait_after(count_of(Step::kPoll, steps), reply),
                  text_for(Step::kPoll), true});
  return true;
}

void Detours::redirect(const Reply& reply, RowSink& sink) const {
  const std::string_view location = reply.header("location");
  if (location.empty()) {
    throw StreamError(FailureKind::kReply, "it has no Location to go to.");
  }
  if (sink.kept().size() - before_redirects(sink.kept()).size() == kMostRedirects) {
    throw StreamError(FailureKind::kReply, formatted("{} redirects in a row have led to no answer.", kMostRedirects));
  }
  const Asked& asked = sink.asked();
  Request next = links_.get(location, asked, "the URL that it has moved to");
  const bool is_result = reply.status == 303 && !asked.request->only_reads();
  if (!is_result && !asked.request->only_reads()) {
    next.method = asked.request->method;
    next.text = copy_of(asked).text;
    if (next.target.origin != asked.request->target.origin) {
      throw StreamError(FailureKind::kReply, "a request that writes is not sent on to another host. Use the new URL.");
    }
    if (const auto type = asked.request->headers.find("Content-Type")) {
      next.headers.add_parsed({"Content-Type", *type});
    }
  }
  sink.follow_up({std::move(next), {}, text_for(Step::kRedirect), is_result, true});
}

std::string Detours::job_in(const Reply& reply) const {
  const json::Document body(job_.is_header() ? std::string_view("null") : reply.body);
  return job_.find(reply, body.root()).text;
}

}  // namespace sluice
