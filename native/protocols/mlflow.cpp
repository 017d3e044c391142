// MLflow's /invocations, which Databricks Model Serving speaks too.

#include "json_codec.hpp"

namespace sluice {
namespace {

const char* key_for(RowFormat format) {
  switch (format) {
    case RowFormat::Split:
      return "dataframe_split";
    case RowFormat::Record:
      return "dataframe_records";
    default:
      return "inputs";
  }
}

class MlflowCodec final : public JsonCodec {
 public:
  // A null in place of NaN would give a model without a signature an array of objects.
  explicit MlflowCodec(const CodecContext& context)
      : JsonCodec(context, is_one_vector(context.inputs) ? RowFormat::Array : RowFormat::Split, "NaN") {
    const std::string params = params_members(options()).empty() ? "" : R"("params":)" + options().params + ',';
    set_envelope('{' + params + json_quoted(key_for(format())) + ':', "}");
  }

 private:
  [[nodiscard]] const json::Value* scores_in(const json::Value& reply) const override {
    return reply.find("predictions");
  }
};

}  // namespace

std::unique_ptr<Codec> make_mlflow_codec(const CodecContext& context) { return std::make_unique<MlflowCodec>(context); }

}  // namespace sluice
