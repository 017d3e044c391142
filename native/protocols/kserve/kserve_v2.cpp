// The Open Inference Protocol, as Triton, KServe and MLServer serve it.

#include <algorithm>
#include <charconv>

#include "codec.hpp"
#include "format.hpp"
#include "json_request.hpp"
#include "model_metadata.hpp"
#include "scores.hpp"
#include "tensor_input.hpp"
#include "tensor_reply.hpp"
#include "text_rows.hpp"

namespace sluice {
namespace {

// 0 unless this is Triton's answer to too many rows.
std::size_t largest_batch_in(std::string_view rejection) {
  constexpr std::string_view kLead = "batch-size must be <= ";
  std::size_t largest = 0;
  if (const std::size_t at = rejection.find(kLead); at != std::string_view::npos) {
    std::from_chars(rejection.data() + at + kLead.size(), rejection.data() + rejection.size(), largest);
  }
  return largest;
}

// What servers say when they read a binary body as JSON, as they do behind a gateway that drops the length header.
bool is_about_the_format(const Reply& rejection) {
  const auto says = [&](std::string_view words) { return rejection.body.find(words) != std::string::npos; };
  return rejection.status == 415 || rejection.status == 422 || says("JSON") || says("header-content-length");
}

class KserveCodec final : public Codec {
 public:
  explicit KserveCodec(const CodecContext& context) : context_(context), options_(context.options), metadata_(context) {
    plan_when_ready();
  }

  [[nodiscard]] std::optional<RelativeTarget> metadata_target() const override { return metadata_.next_target(); }

  void accept_metadata(const Reply& reply) override {
    metadata_.accept(reply);
    plan_when_ready();
  }

  [[nodiscard]] std::size_t max_rows() const override {
    return std::ranges::any_of(inputs_, &TensorInput::is_one_at_a_time) ? 1 : largest_batch_;
  }

  void screen(const Table& table, RowFaults& faults) override {
    for (TensorInput& input : inputs_) {
      input.screen(table, style_, faults);
    }
  }

  void encode(const Table& table, Range rows, Request& request) override {
    const TensorStyle style = prefers_json(table, rows) ? TensorStyle{.missing = "NaN"} : style_;
    out_.put(head_);
    std::vector<std::span<const std::byte>> data;
    for (TensorInput& input : inputs_) {
      data.push_back(input.write(out_, table, rows, style));
      out_.put(',');
    }
    out_.close(']');
    out_.put('}');
    post_json(out_, request);
    if (style.binary) {
      request.headers = {{"Content-Type", "application/octet-stream"},
                         {kJsonLengthHeader, std::to_string(request.text.size())}};
      if (inputs_.back().is_borrowed(data.back())) {
        request.borrowed = data.back();
        data.pop_back();
      }
      for (const std::span<const std::byte> bytes : data) {
        request.text.append(std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size()));
      }
    }
  }

  Usage decode(const Reply& reply, const Table& /*table*/, Range sent, RowSink& sink) override {
    replied_ = read_tensor_reply(reply, sent.size(), context_, sink);
    return {};
  }

  // What MLServer, KServe and Triton say while a model loads.
  [[nodiscard]] StatusRules status_rules() const override {
    StatusRules rules;
    for (const char* words :
         {"is not ready", "Server not ready", "is not at ready state", "has no available versions"}) {
      rules.push_back({400, AttemptOutcome::kUnavailable, words});
      rules.push_back({404, AttemptOutcome::kUnavailable, words});
    }
    return rules;
  }

  bool adapt(const Request& sent, std::size_t rows, const Reply& rejection) override {
    if (const std::size_t largest = largest_batch_in(rejection.body); largest != 0 && largest < rows) {
      largest_batch_ = std::min(largest_batch_, largest);
      return true;
    }
    if (!sent.headers.find(kJsonLengthHeader) || options_.binary == wire::Choice::Yes) {
      return false;
    }
    if (replied_.empty() && is_about_the_format(rejection)) {
      style_.binary = false;
      write_head();
    }
    return !style_.binary;
  }

  [[nodiscard]] std::string describe() const override {
    const ModelFacts& facts = metadata_.facts();
    std::string text = formatted("protocol: kserve-v2, {} tensors", style_.binary ? "binary" : "JSON");
    text += facts.server.empty() ? "" : "\nserver: " + facts.server;
    text += facts.inputs.empty() ? "\nmetadata: none" : "";
    text += max_rows() == Codec::max_rows() ? "" : formatted("\nlargest batch: {}", max_rows());
    for (const TensorInput& input : inputs_) {
      text += "\ninput: " + input.describe();
    }
    for (const TensorSpec& output : facts.outputs.empty() ? replied_ : facts.outputs) {
      text += "\noutput: " + output.text();
    }
    return text;
  }

 private:
  // The reply stays binary, which is the cheaper. So a binary request must first show that a gateway passes its header.
  [[nodiscard]] bool prefers_json(const Table& table, Range rows) const {
    if (!metadata_.facts().reads_json_faster || options_.binary != wire::Choice::Auto || !style_.binary ||
        replied_.empty() || std::ranges::any_of(inputs_, &TensorInput::needs_binary)) {
      return false;
    }
    // A longer row might fit maxBatchBytes only in binary.
    constexpr std::size_t kMostValuesInRow = 10000;
    std::size_t values = 0;
    for (const Column& column : table.columns) {
      values += column.items_of(rows).size();
    }
    return values <= kMostValuesInRow * rows.size();
  }

  void plan_when_ready() {
    if (metadata_.next_target()) {
      return;
    }
    const ModelFacts& facts = metadata_.facts();
    style_ = {
        .binary = options_.binary == wire::Choice::Auto ? facts.takes_binary : options_.binary == wire::Choice::Yes,
        .texts_are_bytes = facts.is_triton,
        .missing = json_missing(options_, facts.is_triton ? "NaN" : "null")};
    largest_batch_ = facts.largest_batch != 0 ? facts.largest_batch : largest_batch_;
    std::vector<InputPlan> plans = plan_inputs(context_, facts.inputs);
    const bool is_named = plans.size() > 1 || options_.row_format == RowFormat::Columns;
    for (InputPlan& plan : plans) {
      inputs_.emplace_back(context_, std::move(plan), is_named);
    }
    // MLServer and KServe give a model only the first input, as an array, unless the request says what it is.
    if (facts.inputs.empty() && !facts.is_triton && json::Document(options_.params).root()["content_type"].is_null()) {
      const bool is_texts = context_.inputs.size() == 1 && context_.inputs[0].type == Type::Text;
      if (is_named || is_texts) {
        content_type_ = is_named ? "pd" : "str";
      }
    }
    check_outputs(facts);
    write_head();
  }

  // Only Triton's list is sure to be complete.
  void check_outputs(const ModelFacts& facts) const {
    std::vector<std::string_view> names;
    names.reserve(facts.outputs.size());
    for (const TensorSpec& output : facts.outputs) {
      names.emplace_back(output.name);
    }
    for (const Field& output : facts.is_triton && !names.empty() ? context_.outputs : std::span<const Field>()) {
      choose_output(wanted_name(output, options_), names);
    }
  }

  // Servers ignore binary_data_output once outputs are listed.
  void write_head() {
    const bool names_outputs = !wanted_name(context_.outputs.front(), options_).empty();
    out_.put(R"({"parameters":{)");
    out_.put(params_members(options_, {"binary_data_output"}));
    out_.put(content_type_.empty() ? "" : formatted(R"("content_type":"{}",)", content_type_));
    out_.put(style_.binary && !names_outputs ? R"("binary_data_output":true,)" : "");
    out_.close('}');
    if (names_outputs) {
      out_.put(R"(,"outputs":[)");
      for (const Field& output : context_.outputs) {
        out_.put(R"({"name":)");
        out_.json_text(wanted_name(output, options_));
        out_.put(style_.binary ? R"(,"parameters":{"binary_data":true}},)" : "},");
      }
      out_.close(']');
    }
    out_.put(R"(,"inputs":[)");
    head_ = out_.take();
  }

  CodecContext context_;
  const wire::ProtocolConfigT& options_;
  ModelMetadata metadata_;
  TensorStyle style_;
  std::size_t largest_batch_ = Codec::max_rows();
  std::vector<TensorInput> inputs_;
  std::string_view content_type_;
  // A request's text up to its first input.
  std::string head_;
  // The last reply's tensors.
  std::vector<TensorSpec> replied_;
  TextWriter out_;
};

}  // namespace

std::unique_ptr<Codec> make_kserve_v2_codec(const CodecContext& context) {
  return std::make_unique<KserveCodec>(context);
}

}  // namespace sluice
