// /rerank, in Cohere's shape and in that of Text Embeddings Inference. The features are a query, and one document or a
// list of them.

#include <charconv>

#include "format.hpp"
#include "json_reply.hpp"
#include "json_request.hpp"
#include "json_values.hpp"
#include "language_models.hpp"
#include "number_text.hpp"
#include "reply_checks.hpp"
#include "scores.hpp"
#include "token_counts.hpp"

namespace sluice {
namespace {

constexpr std::string_view kDocuments = R"({"documents":[)";
constexpr std::string_view kTexts = R"({"texts":[)";
constexpr std::string_view kNamesTexts = "`texts`";
constexpr std::string_view kNamesLimit = "maximum allowed batch size ";
// Cohere bills each hundred as one search.
constexpr std::size_t kMostDocuments = 100;
// For each document: some rankers are chat models, with a prompt around each pair.
constexpr std::size_t kMostPairTokens = 128;

// Cohere has its counts under "meta".
Usage usage_of(const json::Value& root) {
  for (const json::Value* counts : {&root["usage"], &root["meta"]["billed_units"], &root["meta"]["tokens"]}) {
    if (Usage usage = input_usage_in(*counts); usage.input_tokens) {
      return usage;
    }
  }
  return {};
}

// Results come sorted by score.
std::vector<const json::Value*> in_order_sent(const json::Value& root, std::size_t documents, const Reply& reply) {
  const json::Value& results = root.is_array() ? root : root["results"].is_array() ? root["results"] : root["data"];
  if (!results.is_array()) {
    throw StreamError(FailureKind::kReply, "the reply has no list 'results'. Check the URL and protocol.", reply.body);
  }
  std::vector<const json::Value*> placed(documents);
  for (const json::Value& result : results) {
    const std::size_t index = parse_as<std::size_t>(result["index"].text()).value_or(documents);
    if (index < documents) {
      placed[index] = &result;
    }
  }
  if (results.size() != documents || std::ranges::count(placed, nullptr) > 0) {
    throw StreamError(FailureKind::kReply,
                      formatted("the reply does not have one result for each of {} documents, by 'index'.", documents),
                      reply.body);
  }
  return placed;
}

void append_score(ColumnBuilder& out, const json::Value& result) {
  const json::Value& score = result["relevance_score"].is_null() ? result["score"] : result["relevance_score"];
  if (score.kind() != json::Kind::kNumber) {
    throw StreamError(FailureKind::kReply, "the reply holds no score for a document.", words_of(result));
  }
  append_value(out, score);
}

class RerankCodec final : public Codec {
 public:
  explicit RerankCodec(const CodecContext& context)
      : members_(params_members(context.options, {"query", "documents", "texts", "model", "top_n", "top_k"}) +
                 model_member(context.options)),
        learned_(context.learned) {
    const std::span<const Field> inputs = context.inputs;
    if (inputs.size() != 2 || inputs[0].type != Type::Text || inputs[1].item_type() != Type::Text ||
        inputs[1].rank() > 1) {
      throw StreamError(FailureKind::kConfiguration, "rerank takes a query, and then a document or a list of them.");
    }
    const Field& output = context.outputs.front();
    if (!output.name.empty() || !output.holds_numbers() || output.rank() != inputs[1].rank()) {
      throw StreamError(FailureKind::kConfiguration, "rerank gives a number for each document. Leave outputType out.");
    }
    takes_lists_ = inputs[1].is_list();
  }

  [[nodiscard]] std::size_t max_rows() const override {
    return takes_lists_ ? 1 : std::min(kMostDocuments, learned_->most_rows.load());
  }
  [[nodiscard]] bool needs_content(std::size_t /*column*/) const override { return true; }

  [[nodiscard]] std::optional<std::size_t> grouping_column() const override {
    return takes_lists_ ? std::nullopt : std::optional<std::size_t>(0);
  }

  // So that adapt() sees the first such refusal, or decode() where there is nothing to split.
  [[nodiscard]] StatusRules status_rules() const override {
    const AttemptOutcome too_many = takes_lists_ ? AttemptOutcome::kSuccess : AttemptOutcome::kBadRow;
    return with_named_causes({{422, AttemptOutcome::kBadRow, std::string(kNamesTexts)},
                              {422, too_many, std::string(kNamesLimit)},
                              {413, too_many, std::string(kNamesLimit)}});
  }

  void screen(const Table& table, RowFaults& faults) override {
    for (const Column& column : table.columns) {
      screen_content(column, table.rows, faults);
    }
    screen_nulls(table.columns[1], table.rows, "each document needs a text", faults);
  }

  void encode(const Table& table, Range rows, Request& request) override {
    const std::string_view query = table.columns[0].text(rows.begin);
    const Range documents = table.columns[1].items_of(rows);
    out_.put(learned_->needs_other_form ? kTexts : kDocuments);
    for (std::size_t i = documents.begin; i < documents.end; ++i) {
      out_.json_text(table.columns[1].items().text(i));
      out_.put(',');
    }
    out_.close(']');
    // The model reads the query once with each document.
    const std::size_t bytes = out_.size() + (documents.size() * query.size());
    request.cost = {tokens_in(bytes)};
    request.most_cost = {static_cast<double>(bytes + (documents.size() * (kMostPairTokens + members_.size())))};
    out_.put(',' + members_ + R"("query":)");
    out_.json_text(query);
    out_.put('}');
    post_json(out_, request);
  }

  Usage decode(const Reply& reply, const Table& table, Range sent, RowSink& sink) override {
    if (!reply.ok()) {
      sink.fail(
          {FailureKind::kReply, "the list is too long for it. Explode the documents into a row each.", reply.body});
      return {};
    }
    require_answer(reply);
    const JsonReply parsed(reply);
    const Column& documents = table.columns[1];
    const Range all = documents.items_of(sent);
    const std::vector<const json::Value*> results = in_order_sent(parsed.root(), all.size(), reply);
    ColumnBuilder& out = sink.columns().front();
    sink.fill(out, sent.size(), [&](std::size_t row) {
      append_row(out, documents.items_of(sent.begin + row),
                 [&](std::size_t i) { append_score(out, *results[i - all.begin]); });
    });
    return usage_of(parsed.root());
  }

  [[nodiscard]] Usage usage_of_unread(const Reply& reply) const override {
    return usage_of(json::Document(reply.body).root());
  }

  // The path does not tell the two shapes apart.
  bool adapt(const Request& sent, std::size_t rows, const Reply& rejection) override {
    const std::string_view body = rejection.body;
    if (sent.text.starts_with(kDocuments) && body.find(kNamesTexts) != std::string::npos) {
      learned_->needs_other_form = true;
      return true;
    }
    std::size_t limit = 0;
    if (const std::size_t at = body.find(kNamesLimit); at != std::string::npos) {
      std::from_chars(body.begin() + at + kNamesLimit.size(), body.end(), limit);
    }
    if (limit > 0) {
      learned_->most_rows = limit;
    }
    return limit > 0 && limit < rows;
  }

  [[nodiscard]] std::string describe() const override {
    return formatted("protocol: rerank, in the shape of {}\ninput: a query and {}",
                     learned_->needs_other_form ? "TEI" : "Cohere", takes_lists_ ? "its documents" : "one document");
  }

 private:
  std::string members_;
  std::shared_ptr<Adaptations> learned_;
  bool takes_lists_ = false;
  TextWriter out_;
};

}  // namespace

std::unique_ptr<Codec> make_rerank_codec(const CodecContext& context) { return std::make_unique<RerankCodec>(context); }

}  // namespace sluice
