// JSON in whatever form the options describe.

#include "failure.hpp"
#include "json_codec.hpp"

namespace sluice {
namespace {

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
};

}  // namespace

std::unique_ptr<Codec> make_json_codec(const CodecContext& context) { return std::make_unique<AnyJsonCodec>(context); }

}  // namespace sluice
