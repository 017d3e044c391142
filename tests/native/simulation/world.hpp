#pragma once

#include <array>
#include <deque>
#include <functional>
#include <limits>
#include <list>
#include <map>
#include <memory>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "partition.hpp"

// Real runtimes on a simulated clock and network, all on the test's own thread.
namespace sluice::testing {

using namespace std::chrono_literals;

constexpr std::size_t kUnlimited = std::numeric_limits<std::size_t>::max();
// One way between an executor and a server.
constexpr Duration kWire = 50us;

// These stand for a status, wherever a server has one to give. 200 is a web page.
constexpr unsigned kResetAnswer = 1;
constexpr unsigned kNoAnswer = 2;
constexpr auto kAnyAnswer = std::to_array<unsigned>(
    {kResetAnswer, kNoAnswer, 200, 302, 400, 401, 403, 404, 405, 408, 409, 413, 422, 429, 500, 502, 503, 504, 507});

struct Fault {
  enum class Kind : std::uint8_t { kRefuse, kDropPackets, kHang, kReset, kStatus, kStaleConnection };

  Kind kind = Kind::kRefuse;
  Duration from{};
  Duration until = 1000h;
  unsigned status = 0;
  // The share of requests that it strikes.
  double share = 1;
  std::string headers;

  std::size_t struck = 0;
};

// Requests, rows or tokens, as gateways count them.
struct Quota {
  enum class Kind : std::uint8_t { kBucket, kWindow };
  enum class Says : std::uint8_t { kNothing, kRetryAfter, kRateLimit };

  // 0 for none. A bucket holds a whole period's.
  double amount = 0;
  Duration period = 1s;
  Kind kind = Kind::kBucket;
  Says says = Says::kNothing;
  bool counts_rows = false;
  unsigned status = 429;

  // Takes them if they are left, and writes the reply's headers.
  bool take(double rows, double tokens, Duration elapsed, Headers& headers);

  double used = 0;
  std::size_t refusals = 0;
  Duration counted_at{};
};

// A request, as its server sees it.
struct Seen {
  std::string method;
  std::string host;
  std::string target;
  Headers headers;
  std::string body;
};

struct Server {
  std::string ip;
  std::size_t workers = 64;
  Duration request_time = 5ms;
  Duration row_time{};
  // Service times vary by up to this share either way.
  double jitter = 0.1;
  // Where set, this draws the factor instead.
  std::function<double(std::mt19937&)> luck;
  // More than this many at once get 429.
  std::size_t admits = kUnlimited;
  // So do those past this.
  Quota quota;
  // Its listen queue. A connection that finds it full is tried again by TCP, after a second and then twice as long.
  std::size_t backlog = kUnlimited;
  // The network's round trip, which a refusal takes too.
  Duration distance = 2 * kWire;
  std::size_t largest_body = kUnlimited;
  unsigned too_large_status = 413;
  unsigned bad_row_status = 400;
  // Every nth request gets 400, as from one broken pod behind a round robin.
  std::size_t rejects_every = kUnlimited;
  std::vector<Fault> faults;
  // Replaces the test model.
  std::function<Reply(const Seen&)> answer;
  // Makes it a chat model, whose quota counts tokens.
  std::function<Tokens(const Request&)> usage;

  std::size_t requests = 0;
  std::set<std::string> targets;
  std::vector<TimePoint> arrivals;
  // How often each row has come.
  std::map<std::size_t, std::size_t> sends;
  std::size_t scored_rows = 0;
  std::size_t metadata_replies = 0;
  std::size_t oversized = 0;
  std::size_t refusals = 0;
  std::size_t served_rows = 0;
  double served_tokens = 0;
  // Of the replies that a client still waited for.
  std::size_t delivered_rows = 0;
  double delivered_tokens = 0;
  std::size_t largest_queue = 0;
  Duration busy_time{};
  std::size_t working = 0;
  std::deque<std::function<void()>> queue;
};

// What the servers have seen of one row, in its latest task.
struct RowHistory {
  TimePoint first_sent_at = kNever;
  TimePoint last_sent_at = kLongAgo;
  // When its task got its score or its error.
  TimePoint taken_at = kNever;
  // Its score has reached the executor.
  bool is_answered = false;
  // What struck each request that held it alone.
  std::vector<const Fault*> faults;
};

// As the driver pools them.
struct JobAnswers {
  std::size_t largest = 0;
  Duration slowest{};
  bool is_any_held = false;
};

class World;

class Executor {
 public:
  explicit Executor(World& world);

  // The partition runs whenever it can, but rests for `consumer_time` after each step.
  Partition& start(wire::StreamConfigT config, std::size_t first, std::size_t end, Duration consumer_time = {});
  void run_tasks();
  void note_job_advance(JobAnswers all);
  // Adds what its own tasks have had.
  void report(JobAnswers& all);
  // Plays the driver, which grants this share to the partition's service after a wait, and keeps renewing it.
  void lease(const Partition& partition, Lease::Share share, Duration wait, double tokens_per_second = 0);
  [[nodiscard]] bool is_done() const;
  // Whether a task that holds the row runs, or has ended just now.
  [[nodiscard]] bool has_task_for(std::size_t row) const;

  Runtime runtime;
  std::size_t in_flight = 0;
  std::size_t most_in_flight = 0;
  std::size_t most_bytes = 0;
  std::size_t aborted = 0;
  // As on a busy machine, its tasks run no more often than this.
  Duration looks_every{};

 private:
  struct Task {
    std::unique_ptr<Partition> partition;
    Duration consumer_time;
    TimePoint resumes_at;
    std::size_t first;
    std::size_t end;
    TimePoint ended_at = kNever;
    bool is_renewing = false;
    std::size_t taken = 0;
  };

  void renew_credentials(Task& task);
  void renew_lease(const std::shared_ptr<Service>& service, const wire::LeaseGrantT& grant);

  World& world_;
  TimePoint next_look_ = kLongAgo;
  std::deque<Task> tasks_;
};

class World {
 public:
  explicit World(std::uint32_t seed = 1) : random(seed) {}
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World();

  Server& add_server(Server server = {});
  Executor& add_executor() { return executors_.emplace_back(*this); }
  // A stream to all the servers, each under its own URL.
  [[nodiscard]] wire::StreamConfigT config() const;

  [[nodiscard]] TimePoint now() const { return now_; }
  [[nodiscard]] Duration elapsed() const { return now_ - kStart; }
  [[nodiscard]] std::size_t requests() const;

  // `executor`'s tasks run afterwards.
  void after(Duration delay, Executor* executor, std::function<void()> event);
  // Plays the driver, which from now on tells all executors when one of them has been answered.
  void relay_answers(std::size_t rows_before = 0, JobAnswers all = {});
  void run_for(Duration time);
  // False if some partition is still open after `longest`.
  bool run_until_done(Duration longest = 1h);

  Server& server_of(const Exchange& exchange) { return *std::ranges::find(servers, exchange.address->ip, &Server::ip); }
  // `respond` gets the exchange's end, unless that never comes, and says whether the executor still waited for it.
  void request(Executor& from, Exchange& exchange, const std::function<bool(Exchange)>& respond);

  // What a stream's source of credentials holds now. Servers refuse any other key.
  [[nodiscard]] wire::CredentialsT credentials() const;

  std::mt19937 random;
  std::deque<Server> servers;
  std::set<std::size_t> bad_rows;
  std::map<std::size_t, RowHistory> history;
  // Rows that were sent after they had their score, or after their task had ended.
  std::size_t replays = 0;
  bool computes_scores = true;
  unsigned key = 0;
  CodecFactory* make_codec = sluice::make_codec;
  // A host that is not listed stands for itself.
  std::map<std::string, std::vector<std::string>> names;
  std::set<std::string> hanging_names;

 private:
  static constexpr TimePoint kStart{1000h};

  struct Event {
    Executor* executor;
    std::function<void()> run;
  };

  bool run_next(TimePoint until);
  // SLUICE_TRACE=FILE gets a line for each request, to show that a change to the code has changed no decision.
  void trace(const Server& server, const Request& request) const;
  void note_rows(const Executor& from, const std::vector<std::size_t>& rows, const Fault* fault);
  void work(Server& server);
  Reply score(Server& server, const Request& request, const std::vector<std::size_t>& rows) const;

  TimePoint now_ = kStart;
  std::list<Executor> executors_;
  std::multimap<TimePoint, Event> events_;
};

}  // namespace sluice::testing
