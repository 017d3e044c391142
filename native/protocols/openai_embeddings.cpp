// /v1/embeddings, as OpenAI, vLLM, llama.cpp, Ollama and TEI serve it.

#include "codec.hpp"
#include "encodings.hpp"
#include "failure.hpp"
#include "format.hpp"
#include "json_reply.hpp"
#include "json_request.hpp"
#include "json_values.hpp"
#include "language_models.hpp"
#include "number_text.hpp"
#include "placement.hpp"
#include "reply_checks.hpp"
#include "rows_in_doubt.hpp"
#include "scores.hpp"
#include "text_writer.hpp"
#include "token_counts.hpp"

namespace sluice {
namespace {

constexpr std::string_view kAskForBase64 = R"({"encoding_format":"base64",)";
// For each text: special tokens, and a prefix that names the task.
constexpr std::size_t kMostAddedTokens = 16;

// As vLLM's embed_dtype and endianness do. Nothing in the reply shows it.
bool asks_for_other_bytes(const std::string& params) {
  const json::Document document(params);
  for (const json::Value& key : document.root()) {
    const std::string_view value = document.root().is_object() ? key.member().text() : "";
    if ((key.text().ends_with("dtype") && value != "float32" && value != "float") ||
        (key.text() == "endianness" && value == "big")) {
      return true;
    }
  }
  return false;
}

// Doubles and halves that are read as float32 are mostly huge, or all tiny.
bool look_like_floats(std::span<const std::byte> bytes) {
  constexpr std::size_t kSample = 64;
  float largest = 0;
  for (std::size_t i = 0; i < std::min(bytes.size() / sizeof(float), kSample); ++i) {
    largest = std::max(largest, std::abs(load<float>(bytes, i)));
  }
  return largest == 0 || (largest > 1e-9F && largest < 1e12F);
}

// Servers answer in any order, and some leave out the index, or only that of the first row.
std::vector<const json::Value*> items_by_row(const json::Value& data, std::size_t rows, const Reply& reply) {
  if (!data.is_array()) {
    throw StreamError(FailureKind::kReply, "the reply has no list 'data'. Check the URL and protocol.", reply.body);
  }
  if (data.size() != rows) {
    refuse_count(data.size(), rows);
  }
  std::vector<const json::Value*> items;
  Marks indexes;
  for (const json::Value& item : data) {
    items.push_back(&item);
    indexes.push_back(item["index"].is_null() ? std::nullopt : std::optional(item["index"].text()));
  }
  const std::optional<Order> order = order_by_index(indexes);
  if (!order) {
    throw StreamError(FailureKind::kReply, "the reply's embeddings do not have each 'index' once.", reply.body);
  }
  std::vector<const json::Value*> placed(rows);
  for (std::size_t row = 0; row < rows; ++row) {
    placed[row] = items[result_for(*order, row)];
  }
  return placed;
}

class EmbeddingsCodec final : public Codec {
 public:
  explicit EmbeddingsCodec(const CodecContext& context)
      : context_(context),
        options_(context.options),
        members_(params_members(options_, {"input", "model", "encoding_format"}) + model_member(options_)),
        dimensions_(parse_as<std::size_t>(json::Document(options_.params).root()["dimensions"].text()).value_or(0)),
        packs_otherwise_(asks_for_other_bytes(options_.params)),
        base64_(options_.binary == wire::Choice::Auto ? !packs_otherwise_ : options_.binary == wire::Choice::Yes),
        cut_check_(options_) {
    if (context.inputs.size() != 1 || context.inputs[0].item_type() != Type::Text || context.inputs[0].is_list()) {
      throw StreamError(FailureKind::kConfiguration,
                        "openai-embeddings takes one string column. Join several with concat_ws.");
    }
    const Field& output = context.outputs.front();
    if (context.outputs.size() != 1 || !output.name.empty() || (!output.is_list() && options_.output_index < 0)) {
      throw StreamError(FailureKind::kConfiguration, "an embedding needs outputType=array<float>.");
    }
  }

  // OpenAI's own limit. Servers with a lower one answer 413.
  [[nodiscard]] std::size_t max_rows() const override { return 2048; }

  // OpenAI refuses a whole request for one.
  [[nodiscard]] bool needs_content(std::size_t /*column*/) const override { return true; }

  [[nodiscard]] StatusRules status_rules() const override {
    return with_named_causes({{429, AttemptOutcome::kTooLarge, "Request too large"},
                              {400, AttemptOutcome::kTooLarge, "max_tokens_per_request"}});
  }

  void screen(const Table& table, RowFaults& faults) override {
    screen_content(table.columns.front(), table.rows, faults);
  }

  void encode(const Table& table, Range rows, Request& request) override {
    out_.put(asks_for_base64() ? kAskForBase64 : "{");
    out_.put(members_);
    out_.put(R"("input":[)");
    for (std::size_t row = rows.begin; row < rows.end; ++row) {
      out_.json_text(table.columns.front().text(row));
      out_.put(',');
    }
    out_.close(']');
    out_.put('}');
    request.cost = {tokens_in(out_.size())};
    request.most_cost = {static_cast<double>(out_.size() + (rows.size() * kMostAddedTokens))};
    post_json(out_, request);
  }

  Usage decode(const Reply& reply, const Table& table, Range sent, RowSink& sink) override {
    require_answer(reply);
    JsonReply parsed(reply);
    const json::Value& root = parsed.opened(parsed.root());
    require_no_failure(root, context_);
    const std::vector<const json::Value*> items = items_by_row(root["data"], sent.size(), reply);
    Usage usage = input_usage_in(root["usage"]);
    require_whole_texts(usage, table.columns.front(), sent);
    ColumnBuilder& out = sink.columns().front();
    sink.fill(out, sent.size(), [&](std::size_t row) { append_item(out, *items[row]); });
    return usage;
  }

  [[nodiscard]] Usage usage_of_unread(const Reply& reply) const override {
    return input_usage_in(json::Document(reply.body).root()["usage"]);
  }

  bool adapt(const Request& sent, std::size_t /*rows*/, const Reply& rejection) override {
    if (options_.binary != wire::Choice::Auto || !sent.text.starts_with(kAskForBase64) ||
        (rejection.body.find("encoding_format") == std::string::npos &&
         rejection.body.find("base64") == std::string::npos)) {
      return false;
    }
    context_.learned->needs_other_form = true;
    return true;
  }

  [[nodiscard]] std::string describe() const override {
    return formatted("protocol: openai-embeddings, as {}\ninput: string\noutput: float [{}]",
                     asks_for_base64() ? "base64" : "numbers", width_);
  }

 private:
  [[nodiscard]] bool asks_for_base64() const { return base64_ && !context_.learned->needs_other_form; }

  // One count is for all the texts, so only smaller requests show which was cut.
  void require_whole_texts(const Usage& usage, const Column& texts, Range sent) const {
    double fewest = 0;
    for (std::size_t row = sent.begin; row < sent.end; ++row) {
      fewest += fewest_tokens_in(texts.text(row));
    }
    if (cut_check_.finds_cut(usage, fewest)) {
      throw RowsInDoubt(formatted(R"(the server read only {} tokens, so it has cut the text. Split it, or accept that )"
                                  R"(with params={{"truncate": true}}.)",
                                  usage.input_tokens.value_or(0)),
                        RowsInDoubt::Later::kAnySize);
    }
  }

  void append_item(ColumnBuilder& out, const json::Value& item) {
    require_no_failure(item, context_);
    const json::Value& embedding = item["embedding"];
    if (!embedding.text().empty() && embedding.kind() == json::Kind::kText) {
      append_base64(out, embedding.text());
      require_same_width(width_, bytes_.size() / sizeof(float));
      return;
    }
    scalars_.clear();
    flatten(embedding, scalars_);
    // A server without pooling gives a vector for each token.
    if (scalars_.empty() || embedding.size() != scalars_.size()) {
      throw StreamError(FailureKind::kReply, "the reply does not hold one vector for the text.", words_of(item));
    }
    append_values(out, scalars_, chosen_values(scalars_.size(), out.field(), options_));
    require_same_width(width_, scalars_.size());
  }

  void append_base64(ColumnBuilder& out, std::string_view text) {
    const bool is_whole = decode_base64(text, bytes_) && bytes_.size() % sizeof(float) == 0;
    const std::size_t width = bytes_.size() / sizeof(float);
    // Halves come to fewer floats than were asked for, and doubles to twice as many. Any other number is from a server
    // that ignores `dimensions`.
    if (packs_otherwise_ || !is_whole || width < std::max<std::size_t>(dimensions_, 1) || width == 2 * dimensions_ ||
        !look_like_floats(bytes_)) {
      throw StreamError(FailureKind::kReply, "an embedding in the reply is not float32 in base64. Set binary=false.",
                        std::string(text));
    }
    const Range chosen = chosen_values(width, out.field(), options_);
    if (out.field().is_list() && out.field().item_type() == Type::Float32) {
      std::memcpy(out.items().claim(width), bytes_.data(), bytes_.size());
      out.end_list();
    } else {
      append_row(out, chosen, [&](std::size_t i) { append_number(out, load<float>(bytes_, i)); });
    }
  }

  CodecContext context_;
  const wire::ProtocolConfigT& options_;
  std::string members_;
  // 0 unless `params` asks for a length.
  std::size_t dimensions_;
  bool packs_otherwise_;
  bool base64_;
  CutInputCheck cut_check_;
  // 0 until the first reply.
  std::size_t width_ = 0;
  TextWriter out_;
  std::vector<std::byte> bytes_;
  std::vector<const json::Value*> scalars_;
};

}  // namespace

std::unique_ptr<Codec> make_openai_embeddings_codec(const CodecContext& context) {
  return std::make_unique<EmbeddingsCodec>(context);
}

}  // namespace sluice
