// JSON in whatever form the options describe.

#include "failure.hpp"
#include "format.hpp"
#include "json_codec.hpp"
#include "number_text.hpp"
#include "scores.hpp"

namespace sluice {
namespace {

const json::Value& step_into(const json::Value& value, const std::string& step) {
  if (const json::Value* member = value.find(step)) {
    return *member;
  }
  if (const auto index = parse_as<std::size_t>(step); index && value.is_array() && *index < value.size()) {
    auto item = value.begin();
    for (std::size_t i = 0; i < *index; ++i) {
      ++item;
    }
    return *item;
  }
  std::string found = value.is_array() ? formatted("a list of {}", value.size()) : "a single value";
  if (value.is_object()) {
    found = "the keys " + listed(keys_of(value));
  }
  throw StreamError(FailureKind::kReply, formatted("replyPath asks for '{}' where the reply has {}.", step, found),
                    words_of(value));
}

class AnyJsonCodec final : public JsonCodec {
 public:
  explicit AnyJsonCodec(const CodecContext& context)
      : JsonCodec(context, is_one_vector(context.inputs) ? RowFormat::Array : RowFormat::Record, "null") {
    const std::vector<std::string>& keys = options().envelope;
    std::string before;
    for (const std::string& key : keys) {
      before += '{' + (before.empty() ? params_members(options(), {key}) : "") + json_quoted(key) + ':';
    }
    set_envelope(before, std::string(keys.size(), '}'));
    if (keys.empty() && !options().params.empty()) {
      put_params_beside(context.inputs);
    }
  }

 private:
  void put_params_beside(std::span<const Field> inputs) {
    if (format() != RowFormat::Record && format() != RowFormat::Columns) {
      throw StreamError(FailureKind::kConfiguration, "params has no place in a request without names. Set envelope.");
    }
    for (const Field& field : inputs) {
      set_constants(params_members(options(), {field.name}));
    }
  }

  [[nodiscard]] const json::Value* scores_in(const json::Value& root, JsonReply& reply) const override {
    const json::Value* value = &root;
    for (const std::string& step : options().reply_path) {
      const json::Value& outer = reply.opened(*value);
      require_no_failure(outer, context());
      value = &step_into(outer, step);
    }
    return value;
  }
};

}  // namespace

std::unique_ptr<Codec> make_json_codec(const CodecContext& context) { return std::make_unique<AnyJsonCodec>(context); }

}  // namespace sluice
