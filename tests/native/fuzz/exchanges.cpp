// Leads replies through the judge and a codec in the engine's order, and keeps what each follow-up needs.
// The choices are the protocol, the options of rest, the size of a read, and other options.

#include <algorithm>
#include <array>
#include <ranges>

#include "content_coding.hpp"
#include "fuzzing.hpp"
#include "harness.hpp"
#include "judge.hpp"
#include "registry.hpp"
#include "reply_conditions.hpp"
#include "reply_headers.hpp"
#include "rows_in_doubt.hpp"

namespace sluice::testing {
namespace {

constexpr std::size_t kRows = 4;
constexpr std::size_t kMostInflatedBytes = 16384;
constexpr WallTime kNow{std::chrono::seconds(1'700'000'000)};
constexpr std::string_view kNamedOrigin = "https://cdn.example";
constexpr std::string_view kUrlColumn = "{id}";

enum Option : std::uint8_t { kList, kText, kPath, kConditions, kNullOn, kHead };
bool chose(Choices choices, Option option) { return ((choices[3] >> option) & 1U) != 0; }

// Gives the URL's path and query.
std::string_view set_up_rest(Choices choices, wire::ProtocolConfigT& options) {
  constexpr auto kTargets = std::to_array<std::string_view>({"/u/{id}", "/u?ids={id*}", "/u", kUrlColumn});
  constexpr auto kPages = std::to_array<std::array<const char*, 2>>({{"", ""},
                                                                     {"header:Link", ""},
                                                                     {"links.next", ""},
                                                                     {"meta.next", "page.after"},
                                                                     {"r.-1.id", "after"},
                                                                     {"", "page"},
                                                                     {"", "offset"},
                                                                     {"none", ""}});
  constexpr std::array kPolls{"", "header:Operation-Location", "job.url", ""};
  const unsigned choice = choices[1];
  options.next_page = kPages.at(choice / 4 % 8)[0];
  options.page_param = kPages.at(choice / 4 % 8)[1];
  options.max_pages = 4;
  options.poll = kPolls.at(choice / 32 % 4);
  options.body = choice < 128 ? wire::Body::Json : wire::Body::Form;
  options.method = chose(choices, kHead) ? "HEAD" : "";
  options.allow_hosts = {"https://cdn.example:443", "https://*.files.example:443"};
  options.output_name = choice % 4 == 1 ? "v" : "";
  return kTargets.at(choice % 4);
}

wire::ProtocolConfigT options_for(Choices choices) {
  wire::ProtocolConfigT options;
  options.name = protocols()[choices[0] % 128 % protocols().size()].name;
  options.reply_type = "float32";
  options.labels = options.name == "decisions" ? Texts{"a", "b"} : Texts{};
  options.reply_path = chose(choices, kPath) ? Texts{"r"} : Texts{};
  options.null_on.assign(chose(choices, kNullOn) ? 1 : 0, 404);
  if (chose(choices, kConditions)) {
    *options.retry_when.emplace_back(std::make_unique<wire::ConditionT>()) = {.path = {"state"}, .value = "busy"};
    *options.error_when.emplace_back(std::make_unique<wire::ConditionT>()) = {.path = {"e", "*", "0"}, .value = "1"};
  }
  return options;
}

// By the text alone, so that a mistake in parsing URLs cannot hide here too.
void check_follow_up(const RelativeTarget& target, bool has_url_column) {
  const std::string& origin = target.origin;
  const bool is_below = origin.starts_with("https://") && origin.ends_with(".files.example") &&
                        origin.find_first_of("/\\?#@: ", std::string_view("https://").size()) == std::string::npos;
  require(origin.empty()           ? !has_url_column
          : origin == kNamedOrigin ? target.trust == (has_url_column ? Trust::kOwn : Trust::kNamed)
                                   : is_below && target.trust == Trust::kPublic,
          "a follow-up must keep to the allowed hosts, and to the trust in each");
  require(
      target.whole.starts_with('/') && std::ranges::all_of(target.whole, [](char c) { return c > ' ' && c < 0x7F; }),
      "a follow-up's target must fit into a request line");
}

void check_headers(const Reply& reply, const ErrorTable& errors) {
  const QuotaHeaders found = read_quota_headers(reply.headers, errors.quotas, kNow);
  for (const auto& quota : {found.requests, found.tokens, found.input_tokens, found.output_tokens}) {
    require(!quota || (quota->remaining >= 0 && quota->limit >= 0 && quota->reset >= Duration{}),
            "a quota must not be negative");
  }
  require(retry_after(reply, kNow) >= Duration{}, "a wait must not be negative");
  clock_skew(reply, kNow);
}

class Client {
 public:
  explicit Client(Choices choices) : options_(options_for(choices)) {
    const bool is_rest = options_.name == "rest";
    url_.secure = true;
    url_.port = 443;
    url_.target = is_rest ? set_up_rest(choices, options_) : "/v2/models/m/infer";
    url_.host = url_.authority = url_.target == kUrlColumn ? "" : "api.example";
    const Field item = typed(chose(choices, kText) ? Type::Text : Type::Float32);
    outputs_ = {chose(choices, kList) ? list_of(item) : item};
    inputs_.assign(options_.name == "rerank" ? 1 : 0, typed(Type::Text, "query"));
    const bool has_text = takes_text(options_.name) || url_.target == kUrlColumn;
    inputs_.push_back(typed(has_text ? Type::Text : Type::Float32, "id"));
    codec_ = make_codec({options_, inputs_, outputs_, {&url_.target, 1}});
    while (codec_->metadata_target()) {
      codec_->accept_metadata({.status = 404});
    }
    errors_.put_first(codec_->status_rules(), codec_->data_test());
    for (const Field& field : inputs_) {
      ColumnBuilder& column = columns_.emplace_back(field);
      for (std::size_t row = 0; row < kRows; ++row) {
        has_text ? column.push_text(std::string(kNamedOrigin) + "/u") : column.push(static_cast<float>(row));
      }
    }
    table_ = {kRows, views_of(columns_)};
    RowFaults faults;
    codec_->screen(table_, faults);
    require(faults.empty(), "the rows must be good");
    start(0);
  }

  [[nodiscard]] bool awaits_head() const { return request_.method == "HEAD"; }

  void take(Reply reply) {
    check_headers(reply, errors_);
    Exchange ended{.authority = url_.authority, .request = &request_, .reply = std::move(reply)};
    const Judgement found = judge(ended, errors_, {.is_secure = true, .wall_time = kNow});
    try {
      if (found.outcome == AttemptOutcome::kRedirect) {
        moved_target_ = found.redirect;
      } else if (found.outcome == AttemptOutcome::kSuccess) {
        answer(ended.reply);
      } else if (is_refusal(found.outcome)) {
        codec_->adapt(request_, rows_.size(), ended.reply);
        start(0);
      }
    } catch (const StreamError& error) {
      (void)codec_->usage_of_unread(ended.reply);
      start(dynamic_cast<const RowsInDoubt*>(&error) != nullptr ? rows_.begin + (rows_.size() / 2) : 0);
    }
  }

 private:
  void start(std::size_t row) {
    rows_ = {row, row + std::min(kRows - row, codec_->max_rows())};
    rows_.end = row + codec_->rows_that_fit(table_, rows_);
    request_ = {.method = "POST"};
    codec_->encode(table_, rows_, request_);
    kept_.clear();
    moved_target_.clear();
  }

  void answer(Reply& reply) {
    RowSink sink(outputs_);
    sink.restart(kept_, {&request_, &url_, moved_target_, kept_.empty() && rows_.size() > 1});
    if (reply.ok()) {
      decode_content(reply, kMostInflatedBytes);
      require(reply.body.size() <= kMostInflatedBytes, "an inflated body must keep to its limit");
    }
    const std::optional<MetCondition> met = condition_met_by(reply, options_);
    if (met && !met->asks_again) {
      throw StreamError(FailureKind::kReply, "it meets errorWhen.");
    }
    if (codec_->leads_on(reply, met.has_value(), sink)) {
      require(sink.next_request().has_value(), "a detour must have a request");
    } else if (met) {
      (void)codec_->usage_of_unread(reply);
      return;
    } else {
      codec_->decode(reply, table_, rows_, sink);
    }
    if (std::optional<FollowUp>& next = sink.next_request()) {
      check_follow_up(next->request.target, url_.target == kUrlColumn);
      request_ = std::move(next->request);
      kept_.push_back(std::move(next->kept));
      moved_target_.clear();
    } else {
      require(sink.columns().front().rows() == rows_.size(), "a reply must give exactly the rows asked for");
      start(0);
    }
  }

  wire::ProtocolConfigT options_;
  wire::UrlT url_;
  std::vector<Field> inputs_;
  std::vector<Field> outputs_;
  std::vector<ColumnBuilder> columns_;
  Table table_;
  std::unique_ptr<Codec> codec_;
  ErrorTable errors_ = common_errors();

  Range rows_;
  Request request_;
  std::string moved_target_;
  Texts kept_;
};

}  // namespace

void fuzz_exchanges(Choices choices, std::string_view replies) {
  Client client(choices);
  for (const auto sent : std::views::split(replies, '\f')) {
    if (auto reply = read_reply({sent.begin(), sent.end()}, choices[2] + 1U, client.awaits_head())) {
      client.take(std::move(*reply));
    }
  }
}

}  // namespace sluice::testing
