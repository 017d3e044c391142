#include "world.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <fstream>

#include "format.hpp"
#include "json_document.hpp"

namespace sluice::testing {
namespace {

std::string body_of(const Request& request) {
  return request.text + std::string(reinterpret_cast<const char*>(request.borrowed.data()), request.borrowed.size());
}

std::vector<std::size_t> rows_in(const Request& request) {
  std::vector<std::size_t> rows;
  const std::string body = body_of(request);
  if (request.method == "POST") {
    const json::Document document(body);
    for (const json::Value& text : document.root()["instances"]) {
      rows.push_back(std::stoul(std::string(text.text())));
    }
  }
  for (std::size_t i = 0; request.method == "PUT" && i < body.size() / sizeof(float); ++i) {
    rows.push_back(static_cast<std::size_t>(load<float>(std::as_bytes(std::span(body)), i)));
  }
  return rows;
}

Seen seen_in(Exchange& exchange, const std::string& target) {
  std::string headers;
  exchange.append_headers(headers);
  return {exchange.request->method, std::string(exchange.authority), target, Headers::parse(headers),
          body_of(*exchange.request)};
}

Reply refusal(unsigned status, const std::string& headers, const std::string& words) {
  return status == 200 ? Reply{200, {{"Content-Type", "text/html"}}, "<html>" + words}
                       : Reply{status, Headers::parse(headers), words};
}

Reply completion(Tokens used) {
  return {
      200,
      {},
      formatted(
          R"({{"choices":[{{"message":{{"content":"1"}}}}],"usage":{{"prompt_tokens":{},"completion_tokens":{}}}}})",
          used.input, used.output)};
}

}  // namespace

// Calls hold buffers of their runtime's pool, so the services must let go of them first.
World::~World() {
  for (Executor& executor : executors_) {
    executor.runtime.shutdown({});
  }
  run_for({});
  servers.clear();
  events_.clear();
  executors_.clear();
}

Server& World::add_server(Server server) {
  server.ip = server.ip.empty() ? "10.0.0." + std::to_string(servers.size() + 1) : server.ip;
  return servers.emplace_back(std::move(server));
}

wire::StreamConfigT World::config() const {
  std::vector<std::string> hosts;
  std::ranges::transform(servers, std::back_inserter(hosts), &Server::ip);
  return stream_config(hosts);
}

std::size_t World::requests() const {
  std::size_t total = 0;
  for (const Server& server : servers) {
    total += server.requests;
  }
  return total;
}

void World::after(Duration delay, Executor* executor, std::function<void()> event) {
  events_.emplace(now_ + delay, Event{executor, std::move(event)});
}

void World::relay_answers(std::size_t rows_before, JobAnswers all) {
  std::size_t rows = 0;
  for (const Server& server : servers) {
    rows += server.delivered_rows;
  }
  const bool was_any_held = all.is_any_held;
  std::ranges::for_each(executors_, [&](Executor& executor) { executor.report(all); });
  // One report takes the news to the driver, and another brings it back.
  if (rows > rows_before || all.is_any_held != was_any_held) {
    after(2s, nullptr, [this, all] {
      std::ranges::for_each(executors_, [&](Executor& executor) { executor.note_job_advance(all); });
    });
  }
  after(2s, nullptr, [this, rows, all] { relay_answers(rows, all); });
}

bool World::run_next(TimePoint until) {
  if (events_.empty() || events_.begin()->first > until) {
    now_ = until;
    return false;
  }
  const auto event = events_.extract(events_.begin());
  now_ = event.key();
  event.mapped().run();
  if (event.mapped().executor != nullptr) {
    event.mapped().executor->run_tasks();
  }
  return true;
}

void World::run_for(Duration time) {
  for (const TimePoint until = now_ + time; run_next(until);) {
  }
}

bool World::run_until_done(Duration longest) {
  const TimePoint until = now_ + longest;
  while (!std::ranges::all_of(executors_, &Executor::is_done)) {
    if (!run_next(until)) {
      return false;
    }
  }
  run_for({});
  return true;
}

wire::CredentialsT World::credentials() const {
  return {.headers = "key: " + std::to_string(key) + "\r\n", .renewable = true, .identity = "file"};
}

void World::request(Executor& from, Exchange& exchange, const std::function<bool(Exchange)>& respond) {
  Server& server = server_of(exchange);
  ++server.requests;
  std::string target;
  exchange.append_target(target);
  if (computes_scores) {
    server.targets.insert(target);
    server.arrivals.push_back(now_);
  }
  std::string headers;
  if (exchange.credentials != nullptr) {
    exchange.credentials_version = exchange.credentials->append_to(headers);
  }
  trace(server, *exchange.request);
  const auto fault = std::ranges::find_if(server.faults, [&](const Fault& each) {
    return (each.kind != Fault::Kind::kStaleConnection || !exchange.needs_new_connection) && each.from <= elapsed() &&
           elapsed() < each.until && std::bernoulli_distribution(each.share)(random);
  });
  const bool is_faulty = fault != server.faults.end();
  exchange.connected = !is_faulty || (fault->kind != Fault::Kind::kRefuse && fault->kind != Fault::Kind::kDropPackets);
  const auto rows = computes_scores && exchange.connected ? rows_in(*exchange.request) : std::vector<std::size_t>();
  for (const std::size_t row : rows) {
    ++server.sends[row];
  }
  note_rows(from, rows, is_faulty ? &*fault : nullptr);
  if (is_faulty) {
    ++fault->struck;
  }
  const auto count = static_cast<int>(exchange.request->body_size() / sizeof(float));
  const Tokens used = server.usage ? server.usage(*exchange.request) : Tokens{};
  const auto end_with = [this, &from, &server, respond, rows, count, used](Exchange end) {
    if (end.reply.status == kResetAnswer) {
      end = {.failure = Failure{FailureKind::kConnection, "closed the connection"}};
    }
    if (end.reply.status != kNoAnswer) {
      after(server.distance, &from, [this, &server, respond, end = std::move(end), rows, count, used] {
        if (respond(end) && end.reply.ok() && !end.reply.body.starts_with("<html>")) {
          std::ranges::for_each(rows, [&](std::size_t row) { history[row].is_answered = true; });
          server.delivered_rows += server.usage ? 1 : count;
          server.delivered_tokens += used.total();
        }
      });
    }
  };
  Headers stated;
  if (is_faulty && fault->kind == Fault::Kind::kStatus) {
    end_with({.reply = refusal(fault->status, fault->headers, "out of order")});
  } else if (is_faulty && (fault->kind == Fault::Kind::kRefuse || fault->kind == Fault::Kind::kReset)) {
    end_with({.failure = Failure{FailureKind::kConnection, "could not be reached"}});
  } else if (is_faulty && fault->kind == Fault::Kind::kStaleConnection) {
    end_with({.failure = Failure{FailureKind::kConnection, "closed the connection"}, .was_stale = true});
  } else if (is_faulty) {
    return;
  } else if (!headers.empty() && headers != credentials().headers) {
    end_with({.reply = {.status = 401}});
  } else if (exchange.request->body_size() > server.largest_body) {
    ++server.oversized;
    end_with({.reply = refusal(server.too_large_status, "", "too large")});
  } else if (server.requests % server.rejects_every == 0) {
    end_with({.reply = {.status = 400}});
  } else if (server.working + server.queue.size() >= server.admits ||
             !server.quota.take(count, used.total(), elapsed(), stated)) {
    ++server.refusals;
    end_with({.reply = {server.quota.status, stated, {}}});
  } else {
    const double luck = server.luck ? server.luck(random)
                                    : std::uniform_real_distribution(1 - server.jitter, 1 + server.jitter)(random);
    const Duration time = from_seconds(luck * to_seconds(server.request_time + (count * server.row_time)));
    server.served_tokens += used.total();
    Reply reply = server.usage    ? completion(used)
                  : server.answer ? server.answer(seen_in(exchange, target))
                                  : score(server, *exchange.request, rows);
    stated.for_each([&](Header header) { reply.headers.add(header); });
    // Like a real server, it also works through the requests whose clients have left.
    server.queue.emplace_back([this, &server, time, count, end_with, reply = std::move(reply)] {
      after(time, nullptr, [this, &server, time, count, end_with, reply] {
        server.served_rows += count;
        server.busy_time += time;
        --server.working;
        end_with({.reply = reply});
        work(server);
      });
    });
    work(server);
    server.largest_queue = std::max(server.largest_queue, server.queue.size());
  }
}

void World::trace(const Server& server, const Request& request) const {
  static const char* const path = std::getenv("SLUICE_TRACE");  // NOLINT(concurrency-mt-unsafe): there is one thread
  if (path != nullptr) {
    static std::ofstream file(path);
    file << elapsed().count() << ' ' << server.ip << ' ' << request.body_size() << ' '
         << std::hash<std::string>()(body_of(request)) << '\n';
  }
}

void World::note_rows(const Executor& from, const std::vector<std::size_t>& rows, const Fault* fault) {
  for (const std::size_t row : rows) {
    RowHistory& seen = history[row];
    replays += seen.is_answered || !from.has_task_for(row) ? 1 : 0;
    seen.first_sent_at = std::min(seen.first_sent_at, now_);
    seen.last_sent_at = now_;
    if (fault != nullptr && rows.size() == 1) {
      seen.faults.push_back(fault);
    }
  }
}

void World::work(Server& server) {
  for (; server.working < server.workers && !server.queue.empty(); server.queue.pop_front()) {
    ++server.working;
    server.queue.front()();
  }
}

bool Quota::take(double rows, double tokens, Duration elapsed, Headers& headers) {
  if (amount == 0) {
    return true;
  }
  const double rate = amount / to_seconds(period);
  const Duration last = std::exchange(counted_at, elapsed);
  const bool is_bucket = kind == Kind::kBucket;
  used = is_bucket                           ? std::max(0.0, used - (rate * to_seconds(elapsed - last)))
         : last / period == elapsed / period ? used
                                             : 0;
  const double wanted = tokens > 0 ? tokens : counts_rows ? rows : 1;
  const bool fits = used + wanted <= amount;
  used += fits ? wanted : 0;
  refusals += fits ? 0 : 1;
  const double window_left = to_seconds(period - (elapsed % period));
  const auto whole = [](double number) { return std::to_string(static_cast<long>(number)); };
  if (!fits && says != Says::kNothing) {
    headers.add({"Retry-After", whole(std::ceil(is_bucket ? (used + wanted - amount) / rate : window_left))});
  }
  if (says == Says::kRateLimit && (is_bucket || tokens > 0)) {
    const std::string unit = tokens > 0 ? "tokens" : "requests";
    headers.add({"x-ratelimit-limit-" + unit, whole(amount)});
    headers.add({"x-ratelimit-remaining-" + unit, whole(amount - used)});
    headers.add({"x-ratelimit-reset-" + unit, whole(1000 * (is_bucket ? used / rate : window_left)) + "ms"});
  } else if (says == Says::kRateLimit) {
    headers.add({"RateLimit-Policy", "\"all\";q=" + whole(amount)});
    headers.add({"RateLimit", "\"all\";r=" + whole(amount - used) + ";t=" + whole(std::ceil(window_left))});
  }
  return fits;
}

Reply World::score(Server& server, const Request& request, const std::vector<std::size_t>& rows) const {
  if (request.method == "GET") {
    ++server.metadata_replies;
    return {200, {}, R"({"ready":true})"};
  }
  if (std::ranges::any_of(rows, [&](std::size_t row) { return bad_rows.contains(row); })) {
    return refusal(server.bad_row_status, "", "bad row");
  }
  server.scored_rows += rows.size();
  std::string scores(computes_scores ? 0 : request.body_size(), '\0');
  for (const std::size_t row : rows) {
    const float score = score_of(static_cast<float>(row));
    scores += request.method == "PUT" ? std::string(reinterpret_cast<const char*>(&score), sizeof score)
                                      : (scores.empty() ? "" : ",") + std::to_string(score);
  }
  return {200, {}, request.method == "PUT" ? std::move(scores) : R"({"predictions":[)" + scores + "]}"};
}

}  // namespace sluice::testing
