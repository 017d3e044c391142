// JSON in whatever form the options describe.

#include "failure.hpp"
#include "json_codec.hpp"

namespace sluice {
namespace {

class AnyJsonCodec final : public JsonCodec {
 public:
  explicit AnyJsonCodec(const CodecContext& context)
      : JsonCodec(context, is_one_vector(context.inputs) ? RowFormat::Array : RowFormat::Record, "null") {
    Envelope envelope = envelope_of(options());
    set_envelope(std::move(envelope.opening), std::string(options().envelope.size(), '}'));
    if (!envelope.inner_params.empty()) {
      put_beside_features(std::move(envelope.inner_params));
    }
  }

 private:
  void put_beside_features(std::string params) {
    if (format() != RowFormat::Record && format() != RowFormat::Columns) {
      throw StreamError(FailureKind::kConfiguration,
                        "params has no place among rows without names. Set an envelope that it does not hold.");
    }
    wire::ProtocolConfigT inner;
    inner.params = std::move(params);
    for (const Field& field : context().inputs) {
      set_constants(params_members(inner, {field.name}));
    }
  }
};

}  // namespace

std::unique_ptr<Codec> make_json_codec(const CodecContext& context) { return std::make_unique<AnyJsonCodec>(context); }

}  // namespace sluice
