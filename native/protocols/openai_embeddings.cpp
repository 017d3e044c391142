// /v1/embeddings, as OpenAI, vLLM, llama.cpp, Ollama and TEI serve it.

#include "codec.hpp"
#include "encodings.hpp"
#include "failure.hpp"
#include "format.hpp"
#include "json_request.hpp"
#include "json_scores.hpp"
#include "number_text.hpp"
#include "scores.hpp"
#include "text_writer.hpp"

namespace sluice {
namespace {

constexpr double kBytesInToken = 4;
constexpr std::string_view kAskForBase64 = R"({"encoding_format":"base64",)";

[[noreturn]] void refuse(const char* problem, const Reply& reply) {
  throw StreamError(FailureKind::kReply, problem, reply.body);
}

// Servers answer in any order.
std::vector<const json::Value*> embeddings_by_index(const json::Value& data, std::size_t rows, const Reply& reply) {
  if (!data.is_array()) {
    refuse("the reply has no list 'data'. Check the URL and protocol.", reply);
  }
  if (data.size() != rows) {
    refuse_count(data.size(), rows);
  }
  std::vector<const json::Value*> embeddings(rows);
  for (const json::Value& item : data) {
    const std::size_t index = parse_as<std::size_t>(item["index"].text()).value_or(rows);
    if (index >= rows || embeddings[index] != nullptr) {
      refuse("the reply's embeddings do not have each 'index' once.", reply);
    }
    embeddings[index] = &item["embedding"];
  }
  return embeddings;
}

class EmbeddingsCodec final : public Codec {
 public:
  explicit EmbeddingsCodec(const CodecContext& context)
      : options_(context.options),
        members_(params_members(options_, {"input", "model", "encoding_format"}) +
                 (options_.model.empty() ? "" : R"("model":)" + json_quoted(options_.model) + ',')),
        base64_(options_.binary != wire::Choice::No) {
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

  void screen(const Table& table, RowFaults& faults) override {
    screen_nulls(table.columns.front(), table.rows, "an embedding needs a text", faults);
    screen_utf8(table.columns.front(), table.rows, faults);
  }

  Request encode(const Table& table, Range rows) override {
    out_.put(base64_ ? kAskForBase64 : "{");
    out_.put(members_);
    out_.put(R"("input":[)");
    for (std::size_t row = rows.begin; row < rows.end; ++row) {
      out_.json_text(table.columns.front().text(row));
      out_.put(',');
    }
    out_.close(']');
    out_.put('}');
    const double tokens = static_cast<double>(out_.size()) / kBytesInToken;
    return {.method = "POST", .headers = {kJsonContentType}, .text = out_.take(), .cost = tokens};
  }

  Usage decode(const Reply& reply, const Table& /*table*/, Range sent, RowSink& sink) override {
    const std::size_t rows = sent.size();
    const json::Document document = parse_reply(reply.body);
    ColumnBuilder& out = sink.columns().front();
    for (const json::Value* embedding : embeddings_by_index(document.root()["data"], rows, reply)) {
      if (embedding->kind() == json::Kind::kText) {
        append_base64(out, embedding->text(), reply);
        continue;
      }
      scalars_.clear();
      flatten(*embedding, scalars_);
      // A server without pooling gives a vector for each token.
      check_width(embedding->size() == scalars_.size() ? scalars_.size() : 0, reply);
      append_values(out, scalars_, chosen_values(width_, out.field(), options_));
    }
    return {.input_tokens = parse_as<std::uint64_t>(document.root()["usage"]["prompt_tokens"].text()).value_or(0)};
  }

  bool adapt(const Request& sent, std::size_t /*rows*/, const Reply& rejection) override {
    if (options_.binary != wire::Choice::Auto || !sent.text.starts_with(kAskForBase64) ||
        (rejection.body.find("encoding_format") == std::string::npos &&
         rejection.body.find("base64") == std::string::npos)) {
      return false;
    }
    base64_ = false;
    return true;
  }

  [[nodiscard]] std::string describe() const override {
    return formatted("protocol: openai-embeddings, as {}\ninput: string\noutput: float [{}]",
                     base64_ ? "base64" : "numbers", width_);
  }

 private:
  void check_width(std::size_t width, const Reply& reply) {
    if (width == 0 || (width_ != 0 && width != width_)) {
      refuse("the reply does not hold one vector of the same length for each text.", reply);
    }
    width_ = width;
  }

  void append_base64(ColumnBuilder& out, std::string_view text, const Reply& reply) {
    if (!decode_base64(text, bytes_) || bytes_.size() % sizeof(float) != 0) {
      refuse("an embedding in the reply is not float32 in base64. Set binary=false.", reply);
    }
    check_width(bytes_.size() / sizeof(float), reply);
    const Range chosen = chosen_values(width_, out.field(), options_);
    if (out.field().is_list() && out.field().item_type() == Type::Float32) {
      std::memcpy(out.items().claim(width_), bytes_.data(), bytes_.size());
      out.end_list();
    } else {
      append_row(out, chosen, [&](std::size_t i) { append_number(out, load<float>(bytes_, i)); });
    }
  }

  const wire::ProtocolConfigT& options_;
  std::string members_;
  bool base64_;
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
